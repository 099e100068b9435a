#pragma once

#include "core/formats/tensor.h"
#include "core/io/task.h"

#include <string>

namespace cairn {

/// A tensor seen as a stack of matrices, each a run of its row-major elements.
struct MatrixShape {
    std::int64_t slices = 1;
    std::int64_t rows = 1;
    std::int64_t columns = 1;

    bool operator==(const MatrixShape&) const = default;
};

enum class Folding : std::uint8_t {
    FirstByRest, ///< One matrix: the first dimension against all the others, as a convolution's weights multiply.
    LastTwo,     ///< The last two dimensions, with a slice for each index of the others.
};

MatrixShape matrixShape(const Tensor& tensor, Folding folding);
/// The folding that shows the most: kernels are too small to look at one by one.
Folding naturalFolding(const Tensor& tensor);
/// "[2, 0, 5]": the tensor's own index of one cell.
std::string cellIndexText(const Tensor& tensor, const MatrixShape& shape, std::int64_t slice, std::int64_t row,
                          std::int64_t column);

struct Region {
    std::int64_t slice = 0;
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
Tile readTile(const Tensor& tensor, const MatrixShape& shape, const Region& region, std::int64_t maximumHeight,
              std::int64_t maximumWidth, const Task& task = {});

} // namespace cairn
