/// Reading deflated bytes at any offset.
#pragma once

#include "core/base/byte_source.h"

namespace cairn {

/// Random access to a raw deflate stream that expands to `size` bytes, in bounded memory. Fastest when read forwards.
SourcePtr inflatingSource(SourcePtr compressed, std::uint64_t size);

} // namespace cairn
