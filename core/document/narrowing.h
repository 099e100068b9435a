/// Rounding float32 to the 16-bit types.
#pragma once

#include "core/document/dtype.h"

namespace cairn {

/// Rounds float32 elements to `Float16` or `BFloat16` exactly as PyTorch does, on any SIMD target. Returns whether a
/// finite one became infinite.
bool narrow(const char* floats, std::size_t count, DType dtype, char* out);

} // namespace cairn
