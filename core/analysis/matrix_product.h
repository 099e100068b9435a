/// Adding a product of two thin matrices to a block of another, on any SIMD target.
#pragma once

#include <cstddef>

namespace cairn {

/// All three are row-major. `left` is rows × rank, `right` has `rank` rows that lie `rightStride` apart, and `out` is
/// rows × columns.
template <class Real>
struct ScaledProduct {
    const Real* left;
    const Real* right;
    Real* out;
    std::size_t rows;
    std::size_t columns;
    std::size_t rank;
    std::size_t rightStride;
    Real scale;
};

void addProduct(const ScaledProduct<float>& product);
void addProduct(const ScaledProduct<double>& product);

} // namespace cairn
