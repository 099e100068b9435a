#include "core/runs/ranking/monitor.h"

#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"

#include "core/runs/matching/shared_values.h"
#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

enum class MeasureKind : std::uint8_t { PartOfLoss, Lenient, Measure, WholeLoss };

MeasureKind kindOf(const std::string& metric) {
    if (isLossName(metric))
        return isWholeLossName(metric) ? MeasureKind::WholeLoss : MeasureKind::PartOfLoss;
    // A top-5 accuracy stands beside the top-1 that people go by.
    return metric.ends_with('5') && !contains(lowercase(metric), "ap") ? MeasureKind::Lenient : MeasureKind::Measure;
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

/// How many checkpoints have the metric, and how many of those hold it themselves.
std::pair<std::size_t, std::size_t> reachOf(const Run& run, const std::string& metric) {
    std::pair<std::size_t, std::size_t> reach;
    for (const Checkpoint& row : run.checkpoints) {
        if (const auto found = row.metrics.find(metric); found != row.metrics.end()) {
            ++reach.first;
            reach.second += found->second.source != MetricSource::Log ? 1 : 0;
        }
    }
    return reach;
}

/// A log may call a score "Loss/val" that the files call "val_loss".
bool isOtherNameFor(const Run& run, const std::string& metric, const std::string& monitor) {
    return std::ranges::all_of(run.checkpoints, [&](const Checkpoint& row) {
        const auto score = row.score(metric);
        return !score || isSameButRounded(*score, row.score(monitor).value_or(NAN));
    });
}

/// What shows that a loop went by a metric, among the many that its log may have.
enum class Standing : std::uint8_t { OnlyLogged, ChoseNamedBest, Saved };

Standing standingOf(const Run& run, const std::string& metric) {
    const auto isSaved = [&](const Checkpoint& row) {
        const auto found = row.metrics.find(metric);
        if (found == row.metrics.end())
            return false;
        const std::optional<LoggedAt>& at = found->second.loggedAt;
        const std::optional<LogMatch> match = at && at->log < run.logs.size() ? run.logs[at->log].match : std::nullopt;
        return !match || match->proof == Proof::Rule || match->sharedValue == metric;
    };
    if (std::ranges::any_of(run.checkpoints, isSaved))
        return Standing::Saved;
    const Checkpoint* top = topBy(run, metric);
    const auto isTop = [&](const Checkpoint& row) {
        return isNamedBest(row.name) && (&row == top || isCopyOf(row, *top));
    };
    return top != nullptr && std::ranges::any_of(run.checkpoints, isTop) ? Standing::ChoseNamedBest
                                                                         : Standing::OnlyLogged;
}

} // namespace

void adoptMonitor(Run& run, const std::string& metric) {
    run.monitor = metric;
    run.monitorBasis = splitOf(metric) == Split::Training ? Basis::Guessed : Basis::Labelled;
}

void adoptLikeliestMonitor(Run& run) {
    std::map<std::string, std::tuple<Split, bool, Standing, bool, MeasureKind>> fitness;
    for (const std::string& name : run.metricNames()) {
        if (!isScoreName(name) || isSetting(run, name))
            continue;
        const auto [split, hasDirection, isOwnScore, kind] = fitnessOf(name);
        fitness[name] = {split, hasDirection || run.recordedModes.contains(name), standingOf(run, name), isOwnScore,
                         kind};
    }
    const auto fittest = std::ranges::max_element(
        fitness, {}, [&](const auto& named) { return std::pair(named.second, reachOf(run, named.first)); });
    adoptMonitor(run, fittest != fitness.end() ? fittest->first : "");
    for (const auto& [rival, own] : fitness) {
        if (rival != run.monitor && own == fittest->second && topBy(run, rival) != topBy(run, run.monitor) &&
            !isOtherNameFor(run, rival, run.monitor))
            run.monitorBasis = Basis::Guessed;
    }
}

std::string likeliestMetricOf(const History& history) {
    std::vector<std::string> names;
    for (const auto& [name, curve] : history.curves) {
        if (isScoreName(name))
            names.push_back(name);
    }
    return names.empty() ? "" : *std::ranges::max_element(names, {}, fitnessOf);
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
