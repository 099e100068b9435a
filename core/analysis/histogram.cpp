#include "core/analysis/histogram.h"

#include "core/analysis/element_stream.h"
#include "core/analysis/value_reader.h"
#include "core/base/threads/parallel.h"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

Histogram emptyBins(const Tensor& tensor, const Statistics::Finite& range, std::size_t bins) {
    const double width = range.max - range.min;
    if (width == 0 || (info(tensor.dtype).kind == DTypeKind::Integer && width < static_cast<double>(2 * bins)))
        return {range.min - 0.5, range.max + 0.5, std::vector<std::int64_t>(static_cast<std::size_t>(width) + 1)};
    return {range.min, range.max, std::vector<std::int64_t>(bins)};
}

class Binner {
public:
    explicit Binner(const Histogram& histogram)
        : halfLow_(histogram.low / 2), lastBin_(static_cast<double>(histogram.counts.size() - 1)),
          scale_((lastBin_ + 1) / (histogram.high / 2 - halfLow_)) {}

    /// Works on halves, whose difference cannot overflow.
    std::size_t operator()(double value) const {
        const double position = (value / 2 - halfLow_) * scale_;
        return position > 0 ? static_cast<std::size_t>(std::min(position, lastBin_)) : 0;
    }

private:
    double halfLow_;
    double lastBin_;
    double scale_;
};

/// Adds each finite value to its bin.
template <class BinOf>
void countValues(const Tensor& tensor, BinOf binOf, std::vector<std::int64_t>& total, const Context& context) {
    const ElementStream stream(tensor);
    const double sign = stream.isNegated() ? -1 : 1;
    std::vector<SourceCache> caches(loopWidth(stream.chunkCount()), SourceCache(context));
    std::vector<std::vector<std::int64_t>> counts(caches.size());
    parallelFor(stream.chunkCount(), [&](std::size_t chunk, std::size_t worker) {
        std::vector<std::int64_t>& own = counts[worker];
        own.resize(total.size());
        const auto add = [&](DType dtype, const char* elements, std::size_t count) {
            std::array<double, 1024> values{};
            for (std::size_t first = 0; first < count; first += values.size()) {
                const auto block = std::span(values).first(std::min(values.size(), count - first));
                decode(dtype, elements + first * elementBytes(dtype), block);
                for (const double value : block)
                    own[binOf(sign * value)] += std::isfinite(value) ? 1 : 0;
            }
        };
        const std::int64_t implicitZeros = stream.readChunk(chunk, caches[worker], context, add);
        own[binOf(0)] += implicitZeros;
    });
    for (const auto& own : counts) {
        for (std::size_t bin = 0; bin < own.size(); ++bin)
            total[bin] += own[bin] * stream.repeats();
    }
}

std::int64_t rankOf(double fraction, std::int64_t count) {
    return static_cast<std::int64_t>(fraction * static_cast<double>(count - 1));
}

std::vector<double> exactQuantiles(const Tensor& tensor, std::span<const double> fractions, const Context& context) {
    SourceCache cache(context);
    std::vector<double> values(static_cast<std::size_t>(ElementLayout::rowMajor(tensor).count));
    ValueReader(tensor, cache).read(0, values);
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty())
        return {};
    std::vector<double> quantiles;
    for (const double fraction : fractions) {
        const auto wanted = values.begin() + rankOf(fraction, std::ssize(values));
        std::ranges::nth_element(values, wanted);
        quantiles.push_back(*wanted);
    }
    return quantiles;
}

/// The leading bits of a float32, arranged so that keys rise with values.
constexpr int keyBits = 19;
constexpr std::uint32_t firstPositiveKey = 1U << (keyBits - 1);

std::size_t keyOf(double value) {
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> (32 - keyBits);
    return bits < firstPositiveKey ? bits + firstPositiveKey : 2 * firstPositiveKey - 1 - bits;
}

double valueOf(std::uint32_t key) {
    const std::uint32_t bits = key >= firstPositiveKey ? key - firstPositiveKey : 2 * firstPositiveKey - 1 - key;
    return std::bit_cast<float>(bits << (32 - keyBits));
}

std::vector<double> binnedQuantiles(const Tensor& tensor, std::span<const double> fractions, const Context& context) {
    std::vector<std::int64_t> counts(std::size_t{1} << keyBits);
    countValues(
        tensor, [](double value) { return keyOf(value); }, counts, context);
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    if (counts.back() == 0)
        return {};
    std::vector<double> quantiles;
    for (const double fraction : fractions) {
        const auto key = std::ranges::upper_bound(counts, rankOf(fraction, counts.back())) - counts.begin();
        quantiles.push_back(valueOf(static_cast<std::uint32_t>(key)));
    }
    return quantiles;
}

} // namespace

double Histogram::edge(std::size_t bin) const {
    return std::lerp(low, high, static_cast<double>(bin) / static_cast<double>(counts.size()));
}

Histogram computeHistogram(const Tensor& tensor, const Statistics& statistics, std::size_t bins,
                           const Context& context) {
    if (!statistics.finite)
        return {};
    Histogram histogram = emptyBins(tensor, *statistics.finite, bins);
    countValues(tensor, Binner(histogram), histogram.counts, context);
    return histogram;
}

std::vector<double> computeQuantiles(const Tensor& tensor, std::span<const double> fractions, const Context& context) {
    const bool isSmall = tensor.elementCount <= std::int64_t{1} << keyBits;
    return isSmall ? exactQuantiles(tensor, fractions, context) : binnedQuantiles(tensor, fractions, context);
}

} // namespace cairn
