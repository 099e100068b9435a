#include "core/ops/quant/scalings.h"

#include "core/analysis/value_reader.h"
#include "core/base/threads/parallel.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace cairn {
namespace {

/// Fewer weights than this would be fitted well by chance.
constexpr std::int64_t smallestFittedBlock = 8;
constexpr std::size_t mostCombinedFiles = 8;

std::int64_t partsOf(std::int64_t size, std::int64_t part) {
    return (size + part - 1) / part;
}

/// Calls `visit(element, block, column)` for each weight.
template <class Visit>
void forEachWeight(MatrixShape shape, MatrixShape block, Visit visit) {
    const std::int64_t across = partsOf(shape.columns, block.columns);
    for (std::int64_t row = 0; row < shape.rows; ++row) {
        for (std::int64_t column = 0, index = row / block.rows * across; column < shape.columns; ++index) {
            for (const std::int64_t end = std::min(shape.columns, column + block.columns); column < end; ++column)
                visit(row * shape.columns + column, index, column);
        }
    }
}

/// Calls `visit(element, dequantized, column)` for each weight.
template <class Visit>
void forEachDequantized(const Matrix& codes, const Scaling& scaling, Visit visit) {
    forEachWeight(codes.shape, scaling.block, [&](std::int64_t element, std::int64_t block, std::int64_t column) {
        const float zeroPoint = scaling.zeroPoints.empty() ? 0 : scaling.zeroPoints[block];
        const float smoothing = scaling.smoothing.empty() ? 1 : scaling.smoothing[column];
        visit(element, (codes.values[element] - zeroPoint) * scaling.factors[block] * smoothing, column);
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

std::vector<float> reciprocals(std::vector<float> values) {
    std::ranges::transform(values, values.begin(), [](float value) { return 1 / value; });
    return values;
}

/// The lengths that cut a side into that many parts: equal ones, or a power of two with a short last one.
std::vector<std::int64_t> blockSides(std::int64_t size, std::int64_t parts) {
    std::vector<std::int64_t> sides;
    if (parts == 0)
        return sides;
    if (size % parts == 0)
        sides.push_back(size / parts);
    const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(partsOf(size, parts))));
    if (parts > 1 && size % power != 0 && partsOf(size, power) == parts)
        sides.push_back(power);
    return sides;
}

/// The scales as a grid of that shape over the weights, in each way that covers them.
void addGrid(MatrixShape shape, const Scales& scales, MatrixShape grid, bool flips, std::vector<Scaling>& found) {
    const auto arranged = [&](std::vector<float> values) {
        if (values.size() == 1)
            values.resize(scales.values.values.size(), values.front());
        if (values.size() != scales.values.values.size())
            return std::vector<float>();
        return flips ? transposed({scales.values.shape, values}).values : values;
    };
    for (const std::int64_t rows : blockSides(shape.rows, grid.rows)) {
        for (const std::int64_t columns : blockSides(shape.columns, grid.columns)) {
            Scaling scaling{.source = scales.name, .block = {rows, columns}};
            scaling.layout = layoutName(shape, scaling.block);
            scaling.factors = arranged(scales.values.values);
            scaling.zeroPoints = arranged(scales.zeroPoints);
            found.push_back(scaling);
            scaling.divides = true;
            scaling.factors = reciprocals(std::move(scaling.factors));
            found.push_back(std::move(scaling));
        }
    }
}

std::vector<Scaling> dumpedScalings(MatrixShape shape, std::span<const Scales> files) {
    std::vector<Scaling> found;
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
    return found;
}

/// What a least-squares line through pairs of a code and a weight needs.
struct LineSums {
    double count = 0;
    double codes = 0;
    double weights = 0;
    double products = 0;
    double squares = 0;

    void add(double code, double weight) {
        count += 1;
        codes += code;
        weights += weight;
        products += code * weight;
        squares += code * code;
    }
    float slope(bool hasOffset) const {
        const double spread = squares - (hasOffset ? codes * codes / count : 0);
        return spread > 0 ? static_cast<float>((products - (hasOffset ? codes * weights / count : 0)) / spread) : 0;
    }
    float zeroPoint(float factor) const {
        return factor != 0 ? static_cast<float>((codes - weights / factor) / count) : 0;
    }
};

std::vector<LineSums> sumBlocks(const Matrix& weights, const Matrix& codes, MatrixShape block) {
    std::vector<LineSums> sums(partsOf(weights.shape.rows, block.rows) * partsOf(weights.shape.columns, block.columns));
    forEachWeight(weights.shape, block, [&](std::int64_t element, std::int64_t index, std::int64_t) {
        sums[index].add(codes.values[element], weights.values[element]);
    });
    return sums;
}

void addFitted(const Matrix& weights, const Matrix& codes, MatrixShape block, bool isUnsigned,
               std::vector<Scaling>& found) {
    const std::vector<LineSums> blocks = sumBlocks(weights, codes, block);
    for (const bool hasOffset : {false, true}) {
        if (hasOffset && (!isUnsigned || block.rows * block.columns < smallestFittedBlock))
            return;
        Scaling& scaling =
            found.emplace_back(Scaling{.layout = layoutName(weights.shape, block), .isFitted = true, .block = block});
        for (const LineSums& sums : blocks) {
            scaling.factors.push_back(sums.slope(hasOffset));
            if (hasOffset)
                scaling.zeroPoints.push_back(sums.zeroPoint(scaling.factors.back()));
        }
    }
}

Scaling withFittedZeroPoints(const Matrix& weights, const Matrix& codes, Scaling scaling) {
    scaling.isCompleted = true;
    for (const LineSums& sums : sumBlocks(weights, codes, scaling.block))
        scaling.zeroPoints.push_back(sums.zeroPoint(scaling.factors[scaling.zeroPoints.size()]));
    return scaling;
}

void addSmoothed(const Matrix& weights, const Matrix& codes, const Scaling& plain, std::span<const Scales> files,
                 std::vector<Scaling>& found) {
    for (const Scales& other : files.first(std::min(files.size(), mostCombinedFiles))) {
        if (other.name == plain.source || std::ssize(other.values.values) != weights.shape.columns)
            continue;
        for (const bool divides : {false, true}) {
            Scaling& scaling = found.emplace_back(plain);
            scaling.smoothing = divides ? reciprocals(other.values.values) : other.values.values;
            scaling.smoothingSource = other.name;
        }
    }
    std::vector<LineSums> columns(weights.shape.columns);
    forEachDequantized(codes, plain, [&](std::int64_t element, float value, std::int64_t column) {
        columns[column].add(value, weights.values[element]);
    });
    Scaling scaling = plain;
    scaling.isCompleted = true;
    for (const LineSums& sums : columns)
        scaling.smoothing.push_back(sums.slope(false));
    // Factors that are all alike would only hide a wrong scale.
    std::vector<float> used = scaling.smoothing;
    std::erase_if(used, [](float factor) { return !(factor > 0); });
    if (!used.empty() && !plain.divides && weights.shape.rows >= smallestFittedBlock &&
        std::ranges::max(used) > 1.5F * std::ranges::min(used))
        found.push_back(std::move(scaling));
}

void measure(const Matrix& weights, const Matrix& codes, std::span<Scaling> scalings, const Context& context) {
    double norm = 0;
    for (const double weight : weights.values)
        norm += weight * weight;
    parallelFor(scalings.size(), [&](std::size_t i, std::size_t) {
        context.throwIfStopped();
        double errors = 0;
        forEachDequantized(codes, scalings[i], [&](std::int64_t element, float value, std::int64_t) {
            const double error = value - weights.values[element];
            errors += error * error;
        });
        scalings[i].error = errors == 0 ? 0 : std::sqrt(errors / norm);
    });
}

std::vector<Scaling> scalingsOf(const Matrix& weights, const Matrix& codes, std::span<const Scales> files,
                                const Context& context) {
    const MatrixShape shape = weights.shape;
    const bool isUnsigned = std::ranges::none_of(codes.values, [](float code) { return code < 0; });
    const std::vector<Scaling> dumped = dumpedScalings(shape, files);
    std::vector<Scaling> found{{.layout = "as stored", .block = shape, .factors = {1}}};
    found.insert(found.end(), dumped.begin(), dumped.end());
    for (const MatrixShape block : {shape, MatrixShape{1, shape.columns}, MatrixShape{shape.rows, 1}})
        addFitted(weights, codes, block, isUnsigned, found);
    measure(weights, codes, found, context);
    // As good as 8-bit codes get: nothing is missing from the recipe.
    if (std::ranges::any_of(found, [](const Scaling& one) { return !one.isFitted && one.error < 0.02; }))
        return found;

    const std::size_t measured = found.size();
    for (const Scaling& plain : dumped) {
        context.throwIfStopped();
        if (isUnsigned && plain.zeroPoints.empty() && plain.block.rows * plain.block.columns >= smallestFittedBlock)
            found.push_back(withFittedZeroPoints(weights, codes, plain));
        if (plain.block.columns > 1)
            addSmoothed(weights, codes, plain, files, found);
    }
    measure(weights, codes, std::span(found).subspan(measured), context);
    return found;
}

} // namespace

Matrix readMatrix(const Tensor& tensor, const Context& context) {
    Matrix matrix{matrixShape(tensor), {}};
    const std::int64_t count = matrix.shape.rows * matrix.shape.columns;
    if (count > limits::matrixElements)
        throw Error(ErrorCode::Limit, "it has more than the limit of 2^28 elements for work in memory");
    SourceCache cache(context);
    ValueReader reader(tensor, cache);
    matrix.values.reserve(static_cast<std::size_t>(count));
    std::vector<double> piece;
    while (std::ssize(matrix.values) < count) {
        context.throwIfStopped();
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
    std::string text = divides ? "divided by " : "";
    if (isFitted)
        text += "fitted scales, ";
    else if (!source.empty())
        text += source + ", ";
    text += layout;
    if (!zeroPoints.empty())
        text += isCompleted && smoothing.empty() ? ", with fitted zero points" : ", with zero points";
    if (!smoothing.empty())
        text += isCompleted ? ", with fitted smoothing" : ", smoothed by " + smoothingSource;
    return text + (isTransposed ? ", transposed" : "");
}

std::vector<Scaling> tryScalings(const Matrix& weights, const Matrix& codes, std::span<const Scales> scales,
                                 const Context& context) {
    std::vector<Scaling> found;
    if (weights.values.empty())
        return found;
    if (codes.shape == weights.shape)
        found = scalingsOf(weights, codes, scales, context);
    if (codes.shape == MatrixShape{weights.shape.columns, weights.shape.rows}) {
        for (Scaling& scaling : scalingsOf(weights, transposed(codes), scales, context)) {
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
    forEachDequantized(residual, scaling, [&](std::int64_t element, float value, std::int64_t) {
        residual.values[element] = value - weights.values[element];
    });
    return residual;
}

} // namespace cairn
