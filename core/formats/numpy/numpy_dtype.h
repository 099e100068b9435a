/// NumPy's type codes and array orders, which its own files and its pickles share.
#pragma once

#include "core/document/tensor.h"

namespace cairn {

struct NumpyType {
    DType dtype;
    bool bigEndian;
};

/// Reads a type string such as "<f4". Nothing for strings, objects and records.
std::optional<NumpyType> parseNumpyType(std::string_view text);
/// Empty for a type that NumPy lacks.
std::string_view numpyCodeOf(DType dtype);
Tensor* makeNumpyArray(Arena& arena, NumpyType type, Dims shape, bool fortranOrder, const Storage* bytes);

} // namespace cairn
