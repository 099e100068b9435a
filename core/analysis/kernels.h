/// The hot loops, compiled for every SIMD target and chosen at run time. Elements come as `TensorReader` gives them.
#pragma once

#include "core/analysis/moments.h"
#include "core/document/dtype.h"

namespace cairn {

Moments summarize(DType dtype, const char* elements, std::size_t count);
/// From `Float16` or `BFloat16`.
void widen(DType dtype, const char* elements, std::size_t count, float* out);
/// Whether any element, or either part of a complex one, is NaN or infinite.
bool anyNonFinite(DType dtype, const char* elements, std::size_t count);

} // namespace cairn
