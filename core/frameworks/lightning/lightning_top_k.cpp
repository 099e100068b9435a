#include "core/frameworks/lightning/lightning_top_k.h"

#include "core/frameworks/lightning/lightning_state.h"
#include "core/runs/ranking/ranking.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// Whether no validation without a checkpoint is better than one with.
bool explains(const Curve& logged, Mode mode, const std::set<std::int64_t>& savedSteps) {
    std::vector<double> saved;
    std::vector<double> unsaved;
    for (const Point& point : logged)
        (savedSteps.contains(point.step) ? saved : unsaved).push_back(point.value);
    if (saved.size() != savedSteps.size() || unsaved.empty())
        return false;
    const double worst = mode == Mode::Min ? std::ranges::max(saved) : std::ranges::min(saved);
    return std::ranges::none_of(unsaved, [&](double score) { return isBetter(score, worst, mode); });
}

} // namespace

void inferMonitorFromSurvivors(Run& run) {
    std::set<std::int64_t> savedSteps;
    for (const Checkpoint& row : run.checkpoints) {
        if (lightningStateOf(row) != nullptr && !lightningStateOf(row)->callbacks.empty())
            return;
        if (lightningStateOf(row) != nullptr && row.logPosition && !isNamedLast(row.name))
            savedSteps.insert(*row.logPosition);
    }
    if (savedSteps.size() < 2)
        return;
    std::vector<std::string> explaining;
    for (const auto& [name, logged] : run.history->curves) {
        const auto mode = modeFromName(name);
        if (mode && splitOf(name) != Split::Training && explains(logged, *mode, savedSteps))
            explaining.push_back(name);
    }
    if (explaining.empty())
        return;
    if (std::ranges::find(explaining, run.monitor) == explaining.end())
        run.monitor = explaining.front();
    const auto topBy = [&](const std::string& metric) {
        const auto ranked = rankedBy(run, metric, modeFromName(metric));
        return ranked.empty() ? nullptr : ranked.front();
    };
    const bool agree =
        std::ranges::all_of(explaining, [&](const auto& name) { return topBy(name) == topBy(run.monitor); });
    run.monitorBasis = agree ? Basis::Labelled : Basis::Guessed;
}

} // namespace cairn
