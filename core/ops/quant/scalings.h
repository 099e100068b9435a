/// Setting quantized weights against the weights that they were made from.
#pragma once

#include "core/analysis/matrix_view.h"
#include "core/base/context.h"

#include <string>

namespace cairn {

struct Matrix {
    MatrixShape shape;
    std::vector<float> values; ///< Row-major.

    float at(std::int64_t row, std::int64_t column) const { return values[row * shape.columns + column]; }
};

Matrix readMatrix(const Tensor& tensor, const Context& context);
Matrix transposed(const Matrix& matrix);

/// A file of scales, with its zero points if it has any.
struct Scales {
    std::string name;
    Matrix values;
    std::vector<float> zeroPoints;
};

/// One guess at how the codes give the weights.
struct Scaling {
    std::string source; ///< The scales' name; empty where they were fitted, or where there are none.
    std::string layout; ///< "per tensor", "per row", "per column" or "per group of 128".
    bool divides = false;
    bool isFitted = false;
    bool isTransposed = false; ///< The codes are.
    bool isCompleted = false;  ///< The scales were dumped, but the zero points or the smoothing were fitted.
    double error = 0;          ///< The relative L2 error of the weights that it gives.

    /// Of the block of weights that shares one scale. Those at the edges can be smaller.
    MatrixShape block;
    std::vector<float> factors; ///< For each block, row-major.
    std::vector<float> zeroPoints;
    std::vector<float> smoothing; ///< A further factor for each column, as SmoothQuant and AWQ have.
    std::string smoothingSource;

    std::size_t parameterCount() const { return factors.size() + zeroPoints.size() + smoothing.size(); }
    /// "weight_scale, per row"
    std::string describe() const;
};

/// Every way in which the scales fit the shape, alone or with smoothing, and least-squares scales per tensor, row and
/// column. Best first.
std::vector<Scaling> tryScalings(const Matrix& weights, const Matrix& codes, std::span<const Scales> scales,
                                 const Context& context);
/// The dequantized weights, less the true ones.
Matrix residualOf(const Matrix& weights, const Matrix& codes, const Scaling& scaling);

} // namespace cairn
