/// Casting, packing and averaging tensors, as tensors that are computed when they are read.
#pragma once

#include "core/base/context.h"
#include "core/document/computed.h"

#include <atomic>

namespace cairn {

/// The dtype of a tensor's values: float32 for a quantized one.
DType plainDType(const Tensor& tensor);
/// Whether each element is one real floating-point number of at least a byte.
bool isFloating(const Tensor& tensor);
/// PyTorch's name, or `fp64`, `fp32`, `fp16` or `bf16`. Throws unless it is one of those four types.
DType parseCastTarget(std::string_view name);

/// The same values, dense, row-major and little-endian, in a storage of exactly their size. Casts round as PyTorch's
/// do, and set `overflowed` when a finite value becomes infinite.
const Tensor* packed(Arena& arena, const Tensor& tensor, DType dtype, std::atomic<bool>* overflowed = nullptr);
/// Its dimension `i` is the original's `axes[i]`.
const Tensor* permuted(Arena& arena, const Tensor& tensor, std::span<const std::size_t> axes);
/// Of tensors of one shape, taken in float64. Throws for a dtype that `encode` cannot write.
const Tensor* meanOf(Arena& arena, std::span<const Tensor* const> tensors, DType dtype);
/// Whether the shapes are equal, and every bit once both are in `dtype`.
bool holdSameValues(const Tensor& a, const Tensor& b, DType dtype, const Context& context);

/// Equal for tensors that are one view of one storage, as tied weights are.
using ViewKey = std::tuple<const void*, DType, std::int64_t, std::vector<std::int64_t>, bool, bool>;
ViewKey viewKeyOf(const Tensor& tensor);

} // namespace cairn
