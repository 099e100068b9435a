#include "core/runs/ranking/monitor.h"

#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

enum class Kind : std::uint8_t { PartOfLoss, Lenient, Measure, WholeLoss };

Kind kindOf(const std::string& metric) {
    if (isLossName(metric))
        return isWholeLossName(metric) ? Kind::WholeLoss : Kind::PartOfLoss;
    // A top-5 accuracy stands beside the top-1 that people go by.
    return metric.ends_with('5') && !contains(lowercase(metric), "ap") ? Kind::Lenient : Kind::Measure;
}

/// Held-out data beats the rest. Then a known direction and a file's own score lead, and then the kind of measure.
auto fitnessOf(const std::string& metric) {
    return std::tuple(splitOf(metric), modeFromName(metric).has_value(), !isRunningBestName(metric), kindOf(metric));
}

/// A number such as `target_acc` is the same in every save.
bool isSetting(const Run& run, const std::string& metric) {
    std::set<double> values;
    std::set<std::size_t> series;
    std::size_t rows = 0;
    for (const Checkpoint& row : run.checkpoints) {
        if (const auto score = row.score(metric); score && row.hasCounter() && !isRollingName(row.name)) {
            values.insert(*score);
            series.insert(row.series);
            ++rows;
        }
    }
    return values.size() == 1 && rows > series.size() && !isHeldOut(metric) && !isRunningBestName(metric);
}

const Checkpoint* topBy(const Run& run, const std::string& metric) {
    const auto ranked = rankedBy(run, metric, directionOf(run, metric));
    return ranked.empty() ? nullptr : ranked.front();
}

} // namespace

void adoptMonitor(Run& run, const std::string& metric) {
    run.monitor = metric;
    run.monitorBasis = splitOf(metric) == Split::Training ? Basis::Guessed : Basis::Labelled;
}

void adoptLikeliestMonitor(Run& run) {
    std::vector<std::string> names = run.metricNames();
    std::erase_if(names, [&](const std::string& name) { return !isScoreName(name) || isSetting(run, name); });
    adoptMonitor(run, names.empty() ? "" : *std::ranges::max_element(names, {}, fitnessOf));
    for (const std::string& rival : names) {
        if (rival != run.monitor && fitnessOf(rival) == fitnessOf(run.monitor) &&
            topBy(run, rival) != topBy(run, run.monitor))
            run.monitorBasis = Basis::Guessed;
    }
}

void dropPlaceholderScores(Run& run) {
    std::map<std::pair<std::string, double>, std::vector<Checkpoint*>> holders;
    for (Checkpoint& row : run.checkpoints) {
        for (const auto& [name, metric] : row.metrics) {
            const bool isTopLevel = metric.source == MetricSource::Checkpoint && row.numbers.contains(name);
            if (isTopLevel && (metric.value == 0 || metric.value == -1) && name != run.monitor)
                holders[{name, metric.value}].push_back(&row);
        }
    }
    for (const auto& [score, rows] : holders) {
        const std::string& name = score.first;
        const bool isImpossible = score.second < 0 && isLossName(name);
        if (rows.size() < 2 && !isImpossible)
            continue;
        for (Checkpoint* row : rows)
            row->metrics.erase(name);
    }
}

} // namespace cairn
