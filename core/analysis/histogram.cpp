#include "core/analysis/histogram.h"

#include "core/analysis/element_stream.h"
#include "core/io/parallel.h"

#include <array>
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

} // namespace

double Histogram::edge(std::size_t bin) const {
    return std::lerp(low, high, static_cast<double>(bin) / static_cast<double>(counts.size()));
}

double Histogram::quantile(double fraction) const {
    double wanted = fraction * static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        const auto count = static_cast<double>(counts[bin]);
        if (count > 0 && wanted <= count)
            return std::lerp(edge(bin), edge(bin + 1), wanted / count);
        wanted -= count;
    }
    return high;
}

Histogram computeHistogram(const Tensor& tensor, const Statistics& statistics, std::size_t bins, const Task& task) {
    if (!statistics.finite)
        return {};
    Histogram histogram = emptyBins(tensor, *statistics.finite, bins);
    const Binner binOf(histogram);
    const ElementStream stream(tensor);
    const double sign = stream.isNegated() ? -1 : 1;

    std::vector<SourceCache> caches(workerCount());
    std::vector<std::vector<std::int64_t>> counts(workerCount(), histogram.counts);
    parallelFor(stream.chunkCount(), [&](std::size_t chunk, std::size_t worker) {
        std::vector<std::int64_t>& own = counts[worker];
        const auto add = [&](DType dtype, const char* elements, std::size_t count) {
            std::array<double, 1024> values{};
            for (std::size_t first = 0; first < count; first += values.size()) {
                const auto block = std::span(values).first(std::min(values.size(), count - first));
                decode(dtype, elements + first * elementBytes(dtype), block);
                for (const double value : block)
                    own[binOf(sign * value)] += std::isfinite(value) ? 1 : 0;
            }
        };
        const std::int64_t implicitZeros = stream.readChunk(chunk, caches[worker], task, add);
        own[binOf(0)] += implicitZeros;
    });
    for (const auto& own : counts) {
        for (std::size_t bin = 0; bin < own.size(); ++bin)
            histogram.counts[bin] += own[bin] * stream.repeats();
    }
    return histogram;
}

} // namespace cairn
