#include "core/analysis/matrix_view.h"

#include "core/analysis/value_reader.h"
#include "core/io/parallel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace cairn {
namespace {

constexpr std::int64_t pieceElements = std::int64_t{1} << 18;
/// Broadcast and sparse tensors can declare far more elements than their file holds.
constexpr std::int64_t largestUnstoredRegion = std::int64_t{1} << 32;

/// The first of `size` elements that falls in `cell` out of `cells`.
std::int64_t cellStart(std::int64_t cell, std::int64_t cells, std::int64_t size) {
    return size / cells * cell + size % cells * cell / cells;
}

double moreStriking(double kept, double value) {
    return std::isnan(value) || std::abs(value) > std::abs(kept) ? value : kept;
}

class TileBand {
public:
    TileBand(const Tensor& tensor, const MatrixShape& shape, Tile& tile)
        : reader_(tensor, cache_), shape_(shape), tile_(tile), region_(tile.region) {}

    void fill(std::int64_t firstY, std::int64_t endY, const Task& task) {
        const std::int64_t endRow = cellStart(endY, tile_.height, region_.rows);
        for (std::int64_t y = firstY; y < endY; ++y) {
            const std::int64_t lastRow = cellStart(y + 1, tile_.height, region_.rows);
            for (std::int64_t row = cellStart(y, tile_.height, region_.rows); row < lastRow; ++row) {
                task.throwIfStopped();
                addRow(row, endRow, tile_.values.data() + y * tile_.width, task);
            }
        }
    }

private:
    void addRow(std::int64_t row, std::int64_t endRow, double* cells, const Task& task) {
        const std::int64_t first = (region_.slice * shape_.rows + region_.row + row) * shape_.columns + region_.column;
        // Whole rows follow one another, so several can be read at once.
        const std::int64_t limit = first + region_.columns * (region_.columns == shape_.columns ? endRow - row : 1);
        std::int64_t element = first;
        for (std::int64_t x = 0; x < tile_.width; ++x) {
            const std::int64_t end = first + cellStart(x + 1, tile_.width, region_.columns);
            for (; element < end; ++element) {
                if (element >= loadedFirst_ + std::ssize(loaded_) || element < loadedFirst_) {
                    task.throwIfStopped();
                    loaded_.resize(static_cast<std::size_t>(std::min(pieceElements, limit - element)));
                    reader_.read(loadedFirst_ = element, loaded_);
                }
                cells[x] = moreStriking(cells[x], loaded_[static_cast<std::size_t>(element - loadedFirst_)]);
            }
        }
    }

    SourceCache cache_;
    ValueReader reader_;
    const MatrixShape& shape_;
    Tile& tile_;
    const Region& region_;
    std::vector<double> loaded_;
    std::int64_t loadedFirst_ = 0;
};

} // namespace

MatrixShape matrixShape(const Tensor& tensor, Folding folding) {
    const ElementLayout layout = ElementLayout::rowMajor(tensor);
    const auto& shape = layout.shape;
    if (layout.count == 0)
        return {1, 0, 0};
    if (shape.size() < 2)
        return {1, 1, layout.count};
    if (folding == Folding::FirstByRest)
        return {1, shape.front(), layout.count / shape.front()};
    const std::int64_t rows = shape[shape.size() - 2];
    return {layout.count / rows / shape.back(), rows, shape.back()};
}

Folding naturalFolding(const Tensor& tensor) {
    constexpr std::int64_t largestKernel = 11;
    return tensor.shape.size() > 2 && tensor.shape.back() > largestKernel ? Folding::LastTwo : Folding::FirstByRest;
}

std::string cellIndexText(const Tensor& tensor, const MatrixShape& shape, std::int64_t slice, std::int64_t row,
                          std::int64_t column) {
    std::vector<std::int64_t> index = ElementLayout::rowMajor(tensor).shape;
    std::int64_t element = (slice * shape.rows + row) * shape.columns + column;
    for (std::size_t axis = index.size(); axis-- > 0;) {
        const std::int64_t size = std::max<std::int64_t>(index[axis], 1);
        index[axis] = element % size;
        element /= size;
    }
    return fmt::format("[{}]", fmt::join(index, ", "));
}

Tile readTile(const Tensor& tensor, const MatrixShape& shape, const Region& region, std::int64_t maximumHeight,
              std::int64_t maximumWidth, const Task& task) {
    if (region.slice < 0 || region.slice >= shape.slices || region.row < 0 || region.column < 0 || region.rows < 0 ||
        region.columns < 0 || region.row + region.rows > shape.rows || region.column + region.columns > shape.columns)
        throw Error(ErrorCode::Usage, "the region lies outside the tensor");
    const std::int64_t elements = region.rows * region.columns;
    if (elements > largestUnstoredRegion &&
        (tensor.sparse != nullptr || bytesFor(tensor.dtype, elements) > tensor.bytesReached))
        throw Error(ErrorCode::Limit, "too large to draw whole; zoom in");

    Tile tile{region, std::min(region.rows, maximumHeight), std::min(region.columns, maximumWidth), {}};
    tile.values.resize(static_cast<std::size_t>(tile.height * tile.width));
    if (tile.values.empty())
        return tile;
    // A sparse tensor's reader holds all its values, so there is only one.
    const bool isShared = elements > pieceElements && tensor.sparse == nullptr;
    const std::int64_t bands = isShared ? std::min(tile.height, static_cast<std::int64_t>(workerCount())) : 1;
    parallelFor(static_cast<std::size_t>(bands), [&](std::size_t index, std::size_t) {
        const auto band = static_cast<std::int64_t>(index);
        TileBand(tensor, shape, tile)
            .fill(cellStart(band, bands, tile.height), cellStart(band + 1, bands, tile.height), task);
    });
    return tile;
}

} // namespace cairn
