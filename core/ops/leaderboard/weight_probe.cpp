#include "core/ops/leaderboard/weight_probe.h"

#include "core/analysis/statistics.h"
#include "core/ops/check/check.h"

namespace cairn {
namespace {

constexpr std::int64_t valuesPerSample = 16'384;
constexpr std::size_t samplesHere = 64;
/// Each one is a request, and a remote's reads are rounded up.
constexpr std::size_t samplesFarAway = 4;

struct Weight {
    std::string_view name;
    const Tensor* tensor;
};

std::vector<Weight> floatingWeightsOf(const Contents& contents) {
    std::vector<Weight> weights;
    for (const Part& part : contents.parts) {
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            const Tensor& tensor = *named.tensor;
            const bool isWeight = part.sections[i] == Section::Weights || part.sections[i] == Section::Ema;
            const bool isFloating = info(tensor.dtype).kind == DTypeKind::Float;
            if (isWeight && isFloating && tensor.storage != nullptr && tensor.elementCount > 0 && tensor.isIntact())
                weights.push_back({named.name, &tensor});
        }
    }
    return weights;
}

/// Its first values, which lie together in the file whatever the order of its axes. Null for a view with gaps.
const Tensor* startOf(const Tensor& tensor, Arena& arena) {
    if (tensor.elementCount <= valuesPerSample)
        return &tensor;
    if (tensor.bytesReached != bytesFor(tensor.dtype, tensor.offset + tensor.elementCount))
        return nullptr;
    const std::array shape{valuesPerSample};
    const std::array strides{std::int64_t{1}};
    Tensor* start = makeView(arena, tensor.dtype, shape, strides, tensor.offset, tensor.storage);
    start->bigEndian = tensor.bigEndian;
    return start;
}

std::vector<Weight> sampled(const std::vector<Weight>& weights, std::size_t samples, Arena& arena) {
    const std::size_t count = std::min(samples, weights.size());
    std::vector<Weight> taken;
    for (std::size_t i = 1; i <= count; ++i) {
        // The last one is always taken, since a head is trained where all else is frozen.
        const Weight& weight = weights[i * weights.size() / count - 1];
        if (const Tensor* start = startOf(*weight.tensor, arena))
            taken.push_back({weight.name, start});
    }
    return taken;
}

bool holdMoreThan(const std::vector<Weight>& weights, std::int64_t values) {
    for (const Weight& weight : weights) {
        if (weight.tensor->elementCount > values)
            return true;
        values -= weight.tensor->elementCount;
    }
    return false;
}

} // namespace

std::string findNonFiniteWeight(const Contents& contents, const Context& context) {
    std::vector<Weight> weights = floatingWeightsOf(contents);
    if (weights.empty())
        return {};
    const bool isFarAway = capabilitiesOf(contents.parts.front().document->path, context).isSlow;
    const std::size_t samples = isFarAway ? samplesFarAway : samplesHere;
    Arena arena;
    if (holdMoreThan(weights, valuesPerSample * static_cast<std::int64_t>(samples)))
        weights = sampled(weights, samples, arena);
    std::vector<const Tensor*> tensors;
    tensors.reserve(weights.size());
    for (const Weight& weight : weights)
        tensors.push_back(weight.tensor);
    std::size_t first = weights.size();
    computeStatistics(tensors, context, [&](std::size_t i, const StatisticsResult& result) {
        const std::optional<Statistics>& found = result.statistics;
        if (found && (found->nan > 0 || (found->inf > 0 && !mayBeInfinite(weights[i].name))))
            first = std::min(first, i);
    });
    return first < weights.size() ? std::string(weights[first].name) : "";
}

} // namespace cairn
