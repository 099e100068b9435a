/// What differs for a tensor whose file holds it in a packed type.
#pragma once

#include "core/document/tensor.h"

namespace cairn {

/// The packed type, or else the dtype's name.
std::string_view storedTypeName(const Tensor& tensor);
/// How much of its files a full read of the tensor takes.
std::uint64_t storedBytes(const Tensor& tensor);
/// Whether its bytes are there in a packed type that Cairn cannot decode.
bool isUndecoded(const Tensor& tensor);
/// For a tensor that fails `hasData`.
std::string whyNoData(const Tensor& tensor);

} // namespace cairn
