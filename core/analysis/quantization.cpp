#include "core/analysis/quantization.h"

#include "core/analysis/value_reader.h"
#include "core/io/parallel.h"

#include <fmt/format.h>

#include <cmath>

namespace cairn {
namespace {

/// Calls `visit(element, block)` for each weight.
template <class Visit>
void forEachWeight(MatrixShape shape, MatrixShape block, Visit visit) {
    const std::int64_t across = shape.columns / block.columns;
    std::int64_t element = 0;
    for (std::int64_t row = 0; row < shape.rows; ++row) {
        for (std::int64_t index = row / block.rows * across, end = index + across; index < end; ++index) {
            for (const std::int64_t last = element + block.columns; element < last; ++element)
                visit(element, index);
        }
    }
}

template <class Visit>
void forEachResidual(const Matrix& weights, const Matrix& codes, const Scaling& scaling, Visit visit) {
    forEachWeight(weights.shape, scaling.block, [&](std::int64_t element, std::int64_t block) {
        const float zeroPoint = scaling.zeroPoints.empty() ? 0 : scaling.zeroPoints[block];
        visit(element, (codes.values[element] - zeroPoint) * scaling.factors[block] - weights.values[element]);
    });
}

std::string layoutName(MatrixShape shape, MatrixShape block) {
    if (block == shape)
        return "per tensor";
    if (block == MatrixShape{1, shape.columns})
        return "per row";
    if (block == MatrixShape{shape.rows, 1})
        return "per column";
    if (block.rows == 1 || block.columns == 1)
        return fmt::format("per group of {} in a {}", block.rows * block.columns, block.rows == 1 ? "row" : "column");
    return fmt::format("per block of {} × {}", block.rows, block.columns);
}

/// The scales as a grid of that shape over the weights, if it divides them.
void addGrid(MatrixShape shape, const Scales& scales, MatrixShape grid, bool flips, std::vector<Scaling>& found) {
    if (grid.rows == 0 || grid.columns == 0 || shape.rows % grid.rows != 0 || shape.columns % grid.columns != 0)
        return;
    const auto arranged = [&](std::vector<float> values) {
        if (values.size() == 1)
            values.resize(scales.values.values.size(), values.front());
        if (values.size() != scales.values.values.size())
            return std::vector<float>();
        return flips ? transposed({scales.values.shape, values}).values : values;
    };
    Scaling scaling{.source = scales.name, .block = {shape.rows / grid.rows, shape.columns / grid.columns}};
    scaling.layout = layoutName(shape, scaling.block);
    scaling.factors = arranged(scales.values.values);
    scaling.zeroPoints = arranged(scales.zeroPoints);
    found.push_back(scaling);
    scaling.divides = true;
    std::ranges::transform(scaling.factors, scaling.factors.begin(), [](float scale) { return 1 / scale; });
    found.push_back(std::move(scaling));
}

Scaling fitted(const Matrix& weights, const Matrix& codes, MatrixShape block) {
    const auto count = weights.values.size() / static_cast<std::size_t>(block.rows * block.columns);
    std::vector<double> products(count);
    std::vector<double> squares(count);
    forEachWeight(weights.shape, block, [&](std::int64_t element, std::int64_t index) {
        const double code = codes.values[element];
        products[index] += code * weights.values[element];
        squares[index] += code * code;
    });
    Scaling scaling{.layout = layoutName(weights.shape, block), .isFitted = true, .block = block};
    for (std::size_t i = 0; i < count; ++i)
        scaling.factors.push_back(squares[i] > 0 ? static_cast<float>(products[i] / squares[i]) : 0);
    return scaling;
}

std::vector<Scaling> scalingsOf(const Matrix& weights, const Matrix& codes, std::span<const Scales> files,
                                const Task& task) {
    const MatrixShape shape = weights.shape;
    std::vector<Scaling> found{{.layout = "as stored", .block = shape, .factors = {1}}};
    for (const Scales& scales : files) {
        const MatrixShape grid = scales.values.shape;
        const std::int64_t count = grid.rows * grid.columns;
        const bool isVector = count > 1 && (grid.rows == 1 || grid.columns == 1);
        if (!isVector || count == shape.columns)
            addGrid(shape, scales, isVector ? MatrixShape{1, count} : grid, false, found);
        // A vector can also hold the groups of each row, one row after another.
        if (isVector && count % shape.rows == 0 && (count == shape.rows || count != shape.columns))
            addGrid(shape, scales, {shape.rows, count / shape.rows}, false, found);
        if (!isVector && count > 1)
            addGrid(shape, scales, {grid.columns, grid.rows}, true, found);
    }
    for (const MatrixShape block : {shape, MatrixShape{1, shape.columns}, MatrixShape{shape.rows, 1}})
        found.push_back(fitted(weights, codes, block));

    double norm = 0;
    for (const double weight : weights.values)
        norm += weight * weight;
    parallelFor(found.size(), [&](std::size_t i, std::size_t) {
        task.throwIfStopped();
        double errors = 0;
        forEachResidual(weights, codes, found[i], [&](std::int64_t, double error) { errors += error * error; });
        found[i].error = errors == 0 ? 0 : std::sqrt(errors / norm);
    });
    return found;
}

} // namespace

Matrix readMatrix(const Tensor& tensor, const Task& task) {
    Matrix matrix{matrixShape(tensor), {}};
    const std::int64_t count = matrix.shape.rows * matrix.shape.columns;
    if (count > limits::matrixElements)
        throw Error(ErrorCode::Limit, "it has more than the limit of 2^28 elements for work in memory");
    SourceCache cache;
    ValueReader reader(tensor, cache);
    matrix.values.reserve(static_cast<std::size_t>(count));
    std::vector<double> piece;
    while (std::ssize(matrix.values) < count) {
        task.throwIfStopped();
        piece.resize(static_cast<std::size_t>(std::min<std::int64_t>(count - std::ssize(matrix.values), 1 << 16)));
        reader.read(std::ssize(matrix.values), piece);
        for (const double value : piece)
            matrix.values.push_back(static_cast<float>(value));
    }
    return matrix;
}

Matrix transposed(const Matrix& matrix) {
    constexpr std::int64_t band = 32;
    const auto [rows, columns] = matrix.shape;
    Matrix result{{columns, rows}, std::vector<float>(matrix.values.size())};
    for (std::int64_t top = 0; top < rows; top += band) {
        for (std::int64_t column = 0; column < columns; ++column) {
            for (std::int64_t row = top; row < std::min(rows, top + band); ++row)
                result.values[column * rows + row] = matrix.at(row, column);
        }
    }
    return result;
}

std::string Scaling::describe() const {
    const std::string origin = isFitted ? "fitted scales, " : source.empty() ? "" : source + ", ";
    return (divides ? "divided by " : "") + origin + layout + (zeroPoints.empty() ? "" : ", with zero points") +
           (isTransposed ? ", transposed" : "");
}

std::vector<Scaling> tryScalings(const Matrix& weights, const Matrix& codes, std::span<const Scales> scales,
                                 const Task& task) {
    std::vector<Scaling> found;
    if (weights.values.empty())
        return found;
    if (codes.shape == weights.shape)
        found = scalingsOf(weights, codes, scales, task);
    if (codes.shape == MatrixShape{weights.shape.columns, weights.shape.rows}) {
        for (Scaling& scaling : scalingsOf(weights, transposed(codes), scales, task)) {
            scaling.isTransposed = true;
            found.push_back(std::move(scaling));
        }
    }
    std::ranges::stable_sort(found, {},
                             [](const Scaling& one) { return std::isnan(one.error) ? HUGE_VAL : one.error; });
    return found;
}

Matrix residualOf(const Matrix& weights, const Matrix& codes, const Scaling& scaling) {
    Matrix residual = scaling.isTransposed ? transposed(codes) : codes;
    forEachResidual(weights, residual, scaling,
                    [&](std::int64_t element, float error) { residual.values[element] = error; });
    return residual;
}

} // namespace cairn
