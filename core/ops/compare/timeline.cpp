#include "core/ops/compare/timeline.h"

#include "core/frameworks/registry.h"
#include "core/runs/contents/contents.h"
#include "core/runs/ranking/ranking.h"

#include <cmath>

namespace cairn {

std::optional<double> LayerSnapshot::measure(Measure which) const {
    if (which == Measure::NonFinite)
        return static_cast<double>(statistics.nan + statistics.inf);
    if (!statistics.finite)
        return std::nullopt;
    const auto [min, max, mean, std] = *statistics.finite;
    switch (which) {
    case Measure::Rms:
        return std::hypot(mean, std);
    case Measure::AbsMax:
        return std::max(-min, max);
    case Measure::Mean:
        return mean;
    case Measure::Std:
        return std;
    default:
        return static_cast<double>(statistics.zeros) / static_cast<double>(elements);
    }
}

Snapshot takeSnapshot(const Checkpoint& checkpoint, const Context& context) {
    const Contents contents = openContents(checkpoint, allFrameworks(), context);
    Snapshot snapshot;
    std::vector<const Tensor*> tensors;
    for (const Part& part : contents.parts) {
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            if (part.sections[i] == Section::Weights && info(named.tensor->dtype).kind != DTypeKind::Integer) {
                snapshot.push_back({std::string(named.name)});
                tensors.push_back(named.tensor);
            }
        }
    }
    computeStatistics(tensors, context, [&](std::size_t i, const StatisticsResult& result) {
        snapshot[i].elements = result.statistics ? tensors[i]->elementCount : 0;
        snapshot[i].statistics = result.statistics.value_or(Statistics());
    });
    std::erase_if(snapshot, [](const LayerSnapshot& layer) { return layer.elements == 0; });
    return snapshot;
}

std::vector<const Checkpoint*> timelineOf(const Run& run) {
    std::vector<const Checkpoint*> checkpoints;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const auto isOriginal = [&](const Checkpoint& other) {
            return other.status() == Status::Ok && !isRollingName(other.name) && isCopyOf(checkpoint, other);
        };
        if (checkpoint.isWholeModel() &&
            !(isRollingName(checkpoint.name) && std::ranges::any_of(run.checkpoints, isOriginal)))
            checkpoints.push_back(&checkpoint);
    }
    return checkpoints;
}

double driftOf(const LayerSnapshot& first, const LayerSnapshot& later, Measure which) {
    const double before = first.measure(which).value_or(0);
    const double after = later.measure(which).value_or(0);
    if (before == after)
        return 0;
    if (which == Measure::Mean)
        return (after - before) / first.measure(Measure::Std).value_or(0);
    return which == Measure::ZeroShare ? after - before : std::log2(after / before);
}

} // namespace cairn
