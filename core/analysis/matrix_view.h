/// A tensor as one matrix: its first axis against all the others, and a vector as one row.
#pragma once

#include "core/base/context.h"
#include "core/document/tensor.h"

namespace cairn {

struct MatrixShape {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    bool operator==(const MatrixShape&) const = default;
};

MatrixShape matrixShape(const Tensor& tensor);

struct Region {
    std::int64_t row = 0;
    std::int64_t column = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    bool operator==(const Region&) const = default;
};

struct Tile {
    Region region;
    std::int64_t height = 0;
    std::int64_t width = 0;
    std::vector<double> values; ///< Row-major.

    double at(std::int64_t y, std::int64_t x) const { return values[static_cast<std::size_t>(y * width + x)]; }
};

/// The region's values, shrunk to at most the given size. A cell that stands for many shows their NaN if there is
/// one, else the one furthest from zero, so that no outlier is averaged away.
Tile readTile(const Tensor& tensor, const Region& region, std::int64_t maximumHeight, std::int64_t maximumWidth,
              const Context& context);

} // namespace cairn
