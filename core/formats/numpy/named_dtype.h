/// Arrays whose type goes by its NumPy name, with those that the `ml_dtypes` package adds, such as "bfloat16".
#pragma once

#include "core/document/tensor.h"

namespace cairn {

/// Nothing for strings, objects and the types that Cairn lacks.
std::optional<DType> parseNumpyName(std::string_view name);
/// A row-major array in which each element takes `elementBytes`, so that one of four bits has a byte to itself.
Tensor* makeUnpackedArray(Arena& arena, DType dtype, Dims shape, const Storage* bytes);

} // namespace cairn
