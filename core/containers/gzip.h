/// Reading a gzip file at any offset, from several threads, after one pass over it.
#pragma once

#include "core/base/byte_source.h"
#include "core/base/context.h"

#include <memory_resource>

namespace cairn {

/// The start of a deflate block, with all that is needed to go on from there.
struct GzipPoint {
    std::uint64_t compressedOffset = 0;
    std::uint64_t offset = 0;
    int spareBits = 0;       ///< Those of the byte before `compressedOffset` that belong to the block.
    std::string_view window; ///< The bytes that came last.
};

struct GzipIndex {
    std::span<const GzipPoint> points;
    std::uint64_t size = 0; ///< Of all that could be inflated.
    bool isTruncated = false;
    bool isDamaged = false; ///< Its data is invalid, or fails its CRC.
};

bool startsLikeGzip(std::string_view head);
/// The name that the header records for the file inside, or "".
std::string_view nameInGzip(std::string_view head);
/// Inflates the first member once. The index takes at most 9 MiB of `memory`, and never gives it back.
GzipIndex indexGzip(ByteSource& compressed, std::pmr::memory_resource& memory, const Context& context);
SourcePtr gzipSource(SourcePtr compressed, const GzipIndex& index);

} // namespace cairn
