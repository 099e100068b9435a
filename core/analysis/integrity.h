/// Reading all of a document, to find wrong checksums, NaN and infinity.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"

#include <map>

namespace cairn {

/// What reading all of a document's bytes showed. Indices are into `Document::tensors`.
struct Integrity {
    struct BadRecord {
        std::string name;
        std::string cause; ///< Empty for a wrong checksum.
        std::vector<std::size_t> tensors;
    };
    struct NonFinite {
        std::size_t tensor;
        std::int64_t nan;
        std::int64_t inf;
    };
    std::vector<BadRecord> badRecords;
    std::vector<NonFinite> nonFinite;
    bool hasChecksums = false;
    /// The CRC-32 of all the bytes of each file, by path. Only where asked for, and the document has no checksums.
    std::map<std::string, std::uint32_t> fileCrcs;
};

enum class Digesting : std::uint8_t { No, WithoutChecksums };

/// Checksums and the search for NaN share one pass, on all cores. Progress is in bytes.
Integrity verify(const Document& document, const Context& context, Digesting digesting = Digesting::No);

std::uint32_t crcOfFile(const std::string& path, const Context& context);

} // namespace cairn
