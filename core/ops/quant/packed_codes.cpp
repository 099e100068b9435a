#include "core/ops/quant/packed_codes.h"

#include "core/document/tensor_reader.h"
#include "core/formats/packed/schemes.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace cairn {
namespace {

/// The nibbles of a wrong order or meaning hardly correlate with the weights.
constexpr double leastCorrelation = 0.3;

/// What the 16 codes stand for.
struct Meaning {
    std::string_view name;
    std::array<float, 16> levels;
};

constexpr auto meanings = std::to_array<Meaning>({
    {"unsigned", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
    {"offset by 8", {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7}},
    {"signed", {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}},
    {"as E2M1 floats", {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6}},
    {"as NF4",
     {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0, 0.0795803F, 0.1609302F,
      0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}},
    {"as FP4",
     {0, 1 / 192.F, 8 / 12.F, 1, 4 / 12.F, 6 / 12.F, 2 / 12.F, 3 / 12.F, 0, -1 / 192.F, -8 / 12.F, -1, -4 / 12.F,
      -6 / 12.F, -2 / 12.F, -3 / 12.F}},
});

enum class Order : std::uint8_t { LowFirst, HighFirst, Interleaved };
enum class Direction : std::uint8_t { AlongRows, DownColumns, Flat };

struct Layout {
    Direction direction = Direction::AlongRows;
    Order order = Order::LowFirst;
    bool isTransposed = false;
};

/// A dump's integers, whose every bit counts, which floats would not keep.
class Nibbles {
public:
    static bool canBe(const Tensor& tensor) {
        return tensor.storage != nullptr && info(tensor.dtype).kind == DTypeKind::Integer &&
               info(tensor.dtype).bits >= 8 && tensor.dtype != DType::Bool && tensor.elementCount > 0 &&
               tensor.elementCount <= limits::matrixElements;
    }

    Nibbles(const Tensor& tensor, const Context& context)
        : shape_(matrixShape(tensor)), perElement_(info(tensor.dtype).bits / 4),
          bytes_(bytesFor(tensor.dtype, tensor.elementCount)) {
        SourceCache cache(context);
        TensorReader(tensor, ElementLayout::rowMajor(tensor), cache).read(0, tensor.elementCount, bytes_.data());
    }

    bool fits(MatrixShape wanted, Layout layout) const {
        if (layout.order == Order::Interleaved && perElement_ != 8)
            return false;
        const auto [rows, columns] = layout.isTransposed ? MatrixShape{wanted.columns, wanted.rows} : wanted;
        if (layout.direction == Direction::AlongRows)
            return shape_ == MatrixShape{rows, partsOf(columns, perElement_)};
        if (layout.direction == Direction::DownColumns)
            return shape_ == MatrixShape{partsOf(rows, perElement_), columns};
        const bool isVector = shape_.rows == 1 || shape_.columns == 1;
        return isVector && shape_.rows * shape_.columns == partsOf(rows * columns, perElement_);
    }

    /// As numbers from 0 to 15. The layout `fits`.
    Matrix unpack(MatrixShape wanted, Layout layout) const {
        Matrix codes{layout.isTransposed ? MatrixShape{wanted.columns, wanted.rows} : wanted, {}};
        codes.values.reserve(static_cast<std::size_t>(wanted.rows * wanted.columns));
        for (std::int64_t row = 0; row < codes.shape.rows; ++row) {
            for (std::int64_t column = 0; column < codes.shape.columns; ++column)
                codes.values.push_back(static_cast<float>(codeAt(row, column, codes.shape.columns, layout)));
        }
        return layout.isTransposed ? transposed(codes) : codes;
    }

    std::string describe(Layout layout) const {
        constexpr std::array directions{" along its rows", " down its columns", ""};
        constexpr std::array orders{"low nibble first", "high nibble first", "in AWQ's order"};
        return fmt::format(
            "{} to an element{}, {}{}", perElement_, directions.at(static_cast<std::size_t>(layout.direction)),
            orders.at(static_cast<std::size_t>(layout.order)), layout.isTransposed ? ", transposed" : "");
    }

private:
    unsigned codeAt(std::int64_t row, std::int64_t column, std::int64_t columns, Layout layout) const {
        if (layout.direction == Direction::AlongRows)
            return nibble(row * shape_.columns + column / perElement_, column % perElement_, layout.order);
        if (layout.direction == Direction::DownColumns)
            return nibble(row / perElement_ * shape_.columns + column, row % perElement_, layout.order);
        const std::int64_t index = row * columns + column;
        return nibble(index / perElement_, index % perElement_, layout.order);
    }

    unsigned nibble(std::int64_t element, std::int64_t place, Order order) const {
        if (order == Order::HighFirst)
            place = perElement_ - 1 - place;
        else if (order == Order::Interleaved)
            place = place % 2 * 4 + place / 2;
        const auto pair = static_cast<unsigned char>(bytes_[(element * perElement_ + place) / 2]);
        return place % 2 == 0 ? pair & 15U : pair >> 4U;
    }

    MatrixShape shape_;
    std::int64_t perElement_;
    std::vector<char> bytes_;
};

/// The weights summed by their codes, from which the correlation under any meaning follows.
class CodeSums {
public:
    CodeSums(const Matrix& weights, const Matrix& codes) {
        for (std::size_t i = 0; i < codes.values.size(); ++i) {
            const double weight = weights.values[i];
            if (!std::isfinite(weight))
                continue;
            const auto code = static_cast<std::size_t>(codes.values[i]);
            counts_[code] += 1;
            weights_[code] += weight;
            squares_ += weight * weight;
        }
    }

    double correlation(const Meaning& meaning) const {
        double count = 0;
        double weights = 0;
        double levels = 0;
        double levelSquares = 0;
        double products = 0;
        for (std::size_t code = 0; code < counts_.size(); ++code) {
            const double level = meaning.levels[code];
            count += counts_[code];
            weights += weights_[code];
            levels += counts_[code] * level;
            levelSquares += counts_[code] * level * level;
            products += weights_[code] * level;
        }
        const double spreads = (count * squares_ - weights * weights) * (count * levelSquares - levels * levels);
        return spreads > 0 ? (count * products - weights * levels) / std::sqrt(spreads) : 0;
    }

private:
    std::array<double, 16> counts_{};
    std::array<double, 16> weights_{};
    double squares_ = 0;
};

std::vector<Layout> allLayouts() {
    std::vector<Layout> layouts;
    for (const Direction direction : {Direction::AlongRows, Direction::DownColumns, Direction::Flat}) {
        for (const Order order : {Order::LowFirst, Order::HighFirst, Order::Interleaved})
            layouts.insert(layouts.end(), {{direction, order, false}, {direction, order, true}});
    }
    return layouts;
}

std::optional<Layout> likeliestLayout(const Matrix& weights, const Nibbles& nibbles, const Context& context) {
    std::optional<Layout> best;
    double most = -HUGE_VAL;
    for (const Layout layout : allLayouts()) {
        context.throwIfStopped();
        if (!nibbles.fits(weights.shape, layout))
            continue;
        const CodeSums sums(weights, nibbles.unpack(weights.shape, layout));
        for (const Meaning& meaning : meanings) {
            if (const double correlation = sums.correlation(meaning); correlation > most) {
                most = correlation;
                best = layout;
            }
        }
    }
    return best;
}

/// Packed zero points are in the codes' order. GPTQ stores each less one, so they are offered both ways.
std::vector<Scales> withZeroPointsUnpacked(std::span<const ScalesToUnpack> files, Order order, const Context& context) {
    std::vector<Scales> all;
    for (const auto& [scales, zeroPoints] : files) {
        const std::size_t known = all.size();
        const bool mayBePacked = zeroPoints != nullptr && Nibbles::canBe(*zeroPoints) &&
                                 zeroPoints->elementCount < std::ssize(scales.values.values);
        for (const Direction direction : {Direction::AlongRows, Direction::DownColumns, Direction::Flat}) {
            if (!mayBePacked || all.size() > known)
                break;
            const Nibbles nibbles(*zeroPoints, context);
            if (!nibbles.fits(scales.values.shape, {direction, order}))
                continue;
            Scales unpacked{scales.name, scales.values, nibbles.unpack(scales.values.shape, {direction, order}).values};
            all.push_back(unpacked);
            unpacked.name += " and zero points plus 1";
            for (float& point : unpacked.zeroPoints)
                point = std::fmod(point + 1, 16.0F);
            all.push_back(std::move(unpacked));
        }
        if (all.size() == known)
            all.push_back(scales);
    }
    return all;
}

/// The scales of flat codes are flat too, even where they happen to be as many as the columns.
void cutIntoRows(std::span<Scales> files, std::int64_t rows) {
    for (Scales& scales : files) {
        MatrixShape& shape = scales.values.shape;
        const std::int64_t count = shape.rows * shape.columns;
        if ((shape.rows == 1 || shape.columns == 1) && count % rows == 0)
            shape = {rows, count / rows};
    }
}

/// Fitting always does a little better than the true recipe, so it is held against a meaning.
double errorOf(std::span<const Scaling> scalings) {
    double least = HUGE_VAL;
    for (const Scaling& scaling : scalings)
        least = std::fmin(least, scaling.isFitted || scaling.isCompleted ? 1.2 * scaling.error + 1e-6 : scaling.error);
    return least;
}

} // namespace

std::optional<UnpackedCodes> unpackCodes(const Matrix& weights, const Tensor& dump,
                                         std::span<const ScalesToUnpack> scales, const Context& context) {
    if (weights.values.empty() || !Nibbles::canBe(dump))
        return std::nullopt;
    const Nibbles nibbles(dump, context);
    const std::optional<Layout> layout = likeliestLayout(weights, nibbles, context);
    if (!layout)
        return std::nullopt;
    const Matrix codes = nibbles.unpack(weights.shape, *layout);
    const CodeSums sums(weights, codes);
    std::vector<Scales> unpackedScales = withZeroPointsUnpacked(scales, layout->order, context);
    if (layout->direction == Direction::Flat)
        cutIntoRows(unpackedScales, weights.shape.rows);
    std::optional<UnpackedCodes> best;
    for (const Meaning& meaning : meanings) {
        if (best && sums.correlation(meaning) < leastCorrelation)
            continue;
        UnpackedCodes tried{codes, {}, fmt::format("{}, {}", nibbles.describe(*layout), meaning.name)};
        for (float& code : tried.codes.values)
            code = meaning.levels.at(static_cast<std::size_t>(code));
        tried.scalings = tryScalings(weights, tried.codes, unpackedScales, context);
        if (!best || errorOf(tried.scalings) < errorOf(best->scalings))
            best = std::move(tried);
    }
    return best;
}

} // namespace cairn
