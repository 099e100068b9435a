#include "core/ops/prune/plan_warnings.h"

#include "core/runs/ranking/ranking.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// Copying a run shuffles times by a little.
constexpr std::int64_t toleranceNs = 2 * nanosecondsPerSecond;

std::optional<std::string> findOddOrder(const Run& run) {
    // Of each series, the one that was written first among those that are further trained than the row at hand.
    std::map<std::size_t, const Checkpoint*> earliestInSeries;
    for (auto row = run.checkpoints.rbegin(); row != run.checkpoints.rend(); ++row) {
        if (!row->isWholeModel() || !row->hasCounter() || isFixedName(row->name) || isRollingName(row->name))
            continue;
        const Checkpoint*& earliest = earliestInSeries[row->series];
        if (earliest != nullptr && row->modifiedNs > earliest->modifiedNs + toleranceNs &&
            !isSameMoment(*row, *earliest))
            return fmt::format(
                "Time and step order disagree: {} was written after {}, which is further trained. Steps decide.",
                row->name, earliest->name);
        if (earliest == nullptr || row->modifiedNs < earliest->modifiedNs)
            earliest = &*row;
    }
    return std::nullopt;
}

} // namespace

std::vector<std::string> findOddities(const Run& run) {
    std::vector<std::string> oddities;
    const auto usual = modeFromName(run.monitor);
    if (usual && run.mode && usual != run.mode)
        oddities.push_back(fmt::format("{} is ranked by mode {}, though its name suggests {}.", run.monitor,
                                       nameOf(*run.mode), nameOf(*usual)));
    if (run.logDoubt && bestOf(run) == nullptr)
        oddities.push_back("No best is known: " + run.logDoubt->cause + '.');
    if (auto oddOrder = findOddOrder(run))
        oddities.push_back(std::move(*oddOrder));
    return oddities;
}

} // namespace cairn
