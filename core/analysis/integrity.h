/// Reading all of a document, to find wrong checksums, NaN and infinity.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"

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
};

/// Checksums and the search for NaN share one pass, on all cores. Progress is in bytes.
Integrity verify(const Document& document, const Context& context);

} // namespace cairn
