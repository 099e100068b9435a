/// Undoing Zstandard in bounded memory.
#pragma once

#include "core/base/byte_source.h"

namespace cairn {

/// The `size` bytes that one frame expands to. It can only be read forwards, so a step back starts it anew. Reading the
/// last byte checks that the frame ends there.
SourcePtr zstdSource(SourcePtr compressed, std::uint64_t size);
/// A whole frame. Refuses one that expands to more than `limit`.
std::string expandZstd(std::string_view compressed, std::uint64_t limit);

} // namespace cairn
