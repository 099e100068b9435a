#include "core/analysis/matrix_view.h"

#include "core/analysis/value_reader.h"
#include "core/base/threads/parallel.h"

#include <array>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

constexpr std::int64_t pieceElements = std::int64_t{1} << 18;

/// The first of `size` elements that falls in `cell` out of `cells`.
std::int64_t cellStart(std::int64_t cell, std::int64_t cells, std::int64_t size) {
    return size / cells * cell + size % cells * cell / cells;
}

double moreStriking(double kept, double value) {
    return std::isnan(value) || std::abs(value) > std::abs(kept) ? value : kept;
}

class TileBand {
public:
    TileBand(const Tensor& tensor, const MatrixShape& shape, Tile& tile, const Context& context)
        : cache_(context), reader_(tensor, cache_), shape_(shape), tile_(tile), region_(tile.region) {}

    void fill(std::int64_t firstY, std::int64_t endY) {
        const std::int64_t endRow = cellStart(endY, tile_.height, region_.rows);
        for (std::int64_t y = firstY; y < endY; ++y) {
            const std::int64_t lastRow = cellStart(y + 1, tile_.height, region_.rows);
            for (std::int64_t row = cellStart(y, tile_.height, region_.rows); row < lastRow; ++row) {
                cache_.context().throwIfStopped();
                addRow(row, endRow, tile_.values.data() + y * tile_.width);
            }
        }
    }

private:
    void addRow(std::int64_t row, std::int64_t endRow, double* cells) {
        const std::int64_t first = (region_.row + row) * shape_.columns + region_.column;
        // Whole rows follow one another, so several can be read at once.
        const std::int64_t limit = first + region_.columns * (region_.columns == shape_.columns ? endRow - row : 1);
        std::int64_t element = first;
        for (std::int64_t x = 0; x < tile_.width; ++x) {
            const std::int64_t end = first + cellStart(x + 1, tile_.width, region_.columns);
            while (element < end) {
                if (element >= loadedFirst_ + std::ssize(loaded_) || element < loadedFirst_) {
                    cache_.context().throwIfStopped();
                    loaded_.resize(static_cast<std::size_t>(std::min(pieceElements, limit - element)));
                    loadedFirst_ = element;
                    reader_.read(element, loaded_);
                }
                const std::int64_t stop = std::min(end, loadedFirst_ + std::ssize(loaded_));
                cells[x] =
                    std::accumulate(loaded_.begin() + (element - loadedFirst_), loaded_.begin() + (stop - loadedFirst_),
                                    cells[x], [](double kept, double value) { return moreStriking(kept, value); });
                element = stop;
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

bool isColumnMajor(const Tensor& tensor) {
    return tensor.shape.size() == 2 && tensor.sparse == nullptr && tensor.quantization == nullptr &&
           tensor.dtype != DType::Float4Pair && tensor.strides[0] < tensor.strides[1];
}

/// Reading a transposed view by its rows would pass over the whole file for each few of them.
Tile readFlipped(const Tensor& tensor, const Region& region, std::int64_t maximumHeight, std::int64_t maximumWidth,
                 const Context& context) {
    const std::array shape{tensor.shape[1], tensor.shape[0]};
    const std::array strides{tensor.strides[1], tensor.strides[0]};
    Tensor view = tensor;
    view.shape = shape;
    view.strides = strides;
    const Tile flipped =
        readTile(view, {region.column, region.row, region.columns, region.rows}, maximumWidth, maximumHeight, context);
    Tile tile{region, flipped.width, flipped.height, {}};
    for (std::int64_t y = 0; y < tile.height; ++y) {
        for (std::int64_t x = 0; x < tile.width; ++x)
            tile.values.push_back(flipped.at(x, y));
    }
    return tile;
}

} // namespace

MatrixShape matrixShape(const Tensor& tensor) {
    const ElementLayout layout = ElementLayout::rowMajor(tensor);
    if (layout.count == 0)
        return {};
    const std::int64_t rows = layout.shape.size() < 2 ? 1 : layout.shape.front();
    return {rows, layout.count / rows};
}

Tile readTile(const Tensor& tensor, const Region& region, std::int64_t maximumHeight, std::int64_t maximumWidth,
              const Context& context) {
    const MatrixShape shape = matrixShape(tensor);
    if (region.row < 0 || region.column < 0 || region.rows < 0 || region.columns < 0 ||
        region.row + region.rows > shape.rows || region.column + region.columns > shape.columns)
        throw Error(ErrorCode::Usage, "the region lies outside the tensor");
    if (isColumnMajor(tensor))
        return readFlipped(tensor, region, maximumHeight, maximumWidth, context);
    const std::int64_t elements = region.rows * region.columns;
    if (elements > limits::unstoredElements &&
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
        TileBand(tensor, shape, tile, context)
            .fill(cellStart(band, bands, tile.height), cellStart(band + 1, bands, tile.height));
    });
    return tile;
}

} // namespace cairn
