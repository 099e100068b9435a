#include "core/ops/prune/possible_bests.h"

#include "core/runs/matching/counted_log.h"
#include "core/runs/matching/range_proof.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

constexpr std::array<Reading, 7> readings{{{Counter::Epoch, Axis::Epoch},
                                           {Counter::Epoch, Axis::Step},
                                           {Counter::Epoch, Axis::Row},
                                           {Counter::Step, Axis::Step},
                                           {Counter::Save, Axis::Epoch},
                                           {Counter::Save, Axis::Step},
                                           {Counter::Save, Axis::Row}}};

/// Of each series.
void addBests(const Run& run, CountedLog& log, const Reading& reading, int offset, Mode mode,
              std::vector<const Checkpoint*>& bests) {
    std::map<std::size_t, std::pair<double, const Checkpoint*>> bySeries;
    for (const Checkpoint& row : run.checkpoints) {
        const auto count = row.isWholeModel() && row.hasCounter() ? countOf(row, reading.own) : std::nullopt;
        const Point* point = count ? log.find(*log.keyCurve(), reading.logged, *count + offset) : nullptr;
        if (point == nullptr || std::isnan(point->value))
            continue;
        const std::pair candidate(mode == Mode::Min ? point->value : -point->value, &row);
        auto& best = bySeries.try_emplace(row.series, candidate).first->second;
        best = std::min(best, candidate);
    }
    for (const auto& [series, best] : bySeries)
        bests.push_back(best.second);
}

} // namespace

std::vector<const Checkpoint*> findPossibleBests(const Run& run) {
    if (!run.logDoubt)
        return {};
    CountedLog log(*run.history);
    const auto isKey = [&](const auto& named) { return &named.second == log.keyCurve(); };
    const auto key = std::ranges::find_if(run.history->curves, isKey);
    if (key == run.history->curves.end())
        return {};
    const std::optional<Mode> known = modeFromName(key->first);
    std::vector<const Checkpoint*> bests;
    for (const Reading& reading : readings) {
        // Where the log counts epochs, its steps and rows do not.
        if (reading.own == Counter::Epoch && reading.logged != Axis::Epoch && log.counts(Axis::Epoch))
            continue;
        for (const int offset : likelyOffsets) {
            for (const Mode mode : {Mode::Min, Mode::Max}) {
                if (known.value_or(mode) == mode)
                    addBests(run, log, reading, offset, mode, bests);
            }
        }
    }
    return bests;
}

} // namespace cairn
