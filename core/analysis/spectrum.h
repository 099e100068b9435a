/// The singular values of a tensor's matrix.
#pragma once

#include "core/base/context.h"
#include "core/document/tensor.h"

namespace cairn {

/// Of a tensor's matrix, the largest first, by LibTorch. Past a million elements they come from the Gram matrix, which
/// is summed piece by piece; values below 1e-7 of the largest are then noise.
std::vector<double> singularValues(const Tensor& tensor, const Context& context);

/// The squared Frobenius norm over the squared spectral norm: how many directions carry the matrix.
double stableRank(std::span<const double> singularValues);

} // namespace cairn
