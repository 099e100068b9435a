#include "core/ops/leaderboard/leaderboard.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/frameworks/registry.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/ops/leaderboard/findings.h"
#include "core/ops/leaderboard/folder_use.h"
#include "core/ops/leaderboard/weight_probe.h"
#include "core/runs/contents/details.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>

namespace cairn {
namespace {

constexpr std::int64_t runningWithinNs = 600 * nanosecondsPerSecond;

std::string describeDamage(const Run& run) {
    std::vector<const Checkpoint*> damaged;
    for (const Checkpoint& row : run.checkpoints) {
        if (row.holds == Holding::Model && row.problem && row.problem->status() != Status::Unsupported)
            damaged.push_back(&row);
    }
    if (damaged.empty())
        return {};
    std::string text = damaged.back()->name + ": " + damaged.back()->problem->message;
    if (damaged.size() > 1)
        text += fmt::format(" (and {})", formatCount(damaged.size() - 1, "other checkpoint"));
    return text;
}

RunState stateOf(const LeaderboardRow& row, std::int64_t now) {
    // A file server's clock may be a little ahead, but a time far in the future shows no activity.
    if (row.modifiedNs > now - runningWithinNs && row.modifiedNs < now + runningWithinNs)
        return RunState::Running;
    if (std::ranges::count(row.findings, FindingKind::Diverged, &RunFinding::kind) > 0)
        return RunState::Diverged;
    if (!row.damage.empty())
        return RunState::Damaged;
    return row.run->modelCount() == 0 ? RunState::Empty : RunState::Idle;
}

void addMissing(Properties& properties, const Properties& more) {
    std::set<std::string> known;
    for (const Property& property : properties)
        known.insert(property.name);
    for (const Property& property : more) {
        if (!known.contains(property.name))
            properties.push_back(property);
    }
}

/// Fills in what takes opening a run's files, and returns what is wrong with its newest weights, or "".
std::string readFiles(LeaderboardRow& row, std::vector<std::string>& warnings, const Context& context) {
    const Run& run = *row.run;
    if (run.modelCount() == 0) {
        if (!run.hyperparameterFile.empty())
            row.hyperparameters = readSettingsFile(run.hyperparameterFile, context);
        return {};
    }
    const Checkpoint* notable = mostNotableOf(run);
    Details details = readDetails(run, *notable, allFrameworks(), context);
    row.hyperparameters = std::move(details.hyperparameters);
    warnings = std::move(details.warnings);
    const std::vector<const Checkpoint*> newest = latestFirst(run);
    if (newest.empty())
        return {};
    if (newest.front() != notable)
        details = readDetails(run, *newest.front(), allFrameworks(), context);
    // A best is often saved as bare weights, beside a last checkpoint that has the settings.
    if (row.hyperparameters.empty())
        row.hyperparameters = std::move(details.hyperparameters);
    const std::string tensor = findNonFiniteWeight(details.contents, context);
    return tensor.empty() ? "" : fmt::format("{} has NaN or Inf in {}", newest.front()->name, shortened(tensor, 200));
}

std::optional<LoggedBest> loggedBestOf(const Run& run) {
    const bool isMonitorKnown = !run.monitor.empty() && run.monitorBasis != Basis::Guessed;
    const std::string metric = isMonitorKnown ? run.monitor : likeliestMetricOf(*run.history);
    std::optional<Mode> mode = directionOf(run, metric);
    if (metric == run.monitor)
        mode = run.modeBasis() != Basis::Guessed ? run.mode : std::nullopt;
    const Curve* curve = run.history->find(metric);
    if (curve == nullptr || !mode)
        return std::nullopt;
    const Point* best = nullptr;
    for (const Point& point : *curve) {
        if (std::isfinite(point.value) && (best == nullptr || isBetter(point.value, best->value, *mode)))
            best = &point;
    }
    if (best == nullptr)
        return std::nullopt;
    return LoggedBest{metric, *mode, best->value, run.history->axis, static_cast<double>(best->step)};
}

void addScores(LeaderboardRow& row, const Standing& standing) {
    const Run& run = *row.run;
    row.rank = standing.place;
    if (standing.best != nullptr)
        row.score = standing.score;
    row.loggedBest = loggedBestOf(run);
    const Best best = findBest(run);
    row.bestDoubt = best.doubt;
    if (best.checkpoint != nullptr)
        row.best = best.checkpoint->path;
    if (const Checkpoint* scored = standing.best != nullptr ? standing.best : mostNotableOf(run)) {
        for (const auto& [name, metric] : scored->metrics)
            row.metrics[name] = metric.value;
    }
}

std::vector<std::string> inspect(LeaderboardRow& row, std::int64_t now, const Context& context) {
    const Run& run = *row.run;
    std::vector<std::string> warnings;
    std::string badWeights;
    try {
        badWeights = readFiles(row, warnings, context);
    } catch (const Error& error) {
        warnings.emplace_back(error.at(run.path).what());
    }
    addMissing(row.hyperparameters, run.trackedHyperparameters);
    row.checkpoints = countDistinctModels(run);
    row.damage = describeDamage(run);
    row.findings = findingsOf(run, {.badWeights = badWeights, .isRunning = stateOf(row, now) == RunState::Running});
    row.state = stateOf(row, now);
    return warnings;
}

/// Runs whose checkpoints have no score follow the others, in the order of their logs' bests.
void orderUnranked(std::vector<Standing>& standings) {
    const auto first = std::ranges::find(standings, nullptr, &Standing::best);
    std::map<const Run*, std::tuple<bool, std::string, double>> places;
    for (const Standing& standing : std::span(first, standings.end())) {
        const Run& run = *standing.run;
        const std::optional<LoggedBest> best = loggedBestOf(run);
        if (best)
            places[&run] = {false, best->metric, best->mode == Mode::Max ? -best->value : best->value};
        else
            places[&run] = {true, "", 0};
    }
    std::ranges::stable_sort(first, standings.end(), {}, [&](const Standing& one) { return places.at(one.run.get()); });
}

std::vector<std::string> variedAmong(std::span<const LeaderboardRow> rows) {
    std::vector<Configuration> configurations;
    for (const LeaderboardRow& row : rows)
        configurations.push_back({row.run->layout, &row.hyperparameters});
    std::vector<std::string> names;
    for (Variation& variation : findVariations(configurations))
        names.push_back(std::move(variation.name));
    return names;
}

} // namespace

std::string_view nameOf(RunState state) {
    constexpr std::array names{"running", "diverged", "damaged", "empty", "idle"};
    return names.at(static_cast<std::size_t>(state));
}

std::string_view nameOf(FindingKind kind) {
    constexpr std::array names{"diverged", "overfit", "best_not_saved", "tie"};
    return names.at(static_cast<std::size_t>(kind));
}

const Property* LeaderboardRow::hyperparameter(std::string_view key) const {
    const auto found = std::ranges::find(hyperparameters, key, &Property::name);
    return found == hyperparameters.end() ? nullptr : &*found;
}

Leaderboard buildLeaderboard(std::span<const RunPtr> scanned, const Context& context) {
    Contenders contenders = findContenders(scanned);
    std::vector<Standing> standings = rankRuns(contenders.runs);
    orderUnranked(standings);
    std::vector<RunPtr> runs;
    std::vector<std::string> paths;
    for (const Standing& standing : standings) {
        runs.push_back(standing.run);
        paths.push_back(standing.run->path);
    }
    const ParallelLoop forEach = loopForReading(paths, context);
    const std::vector<std::string> names = nameRuns(runs, context);
    const std::vector<FolderUse> uses = measureFolders(runs, forEach, context);
    const std::int64_t now = nowNs();

    Leaderboard board{.rows = std::vector<LeaderboardRow>(runs.size()), .runCount = runs.size()};
    std::vector<std::vector<std::string>> warnings(runs.size());
    std::atomic<std::size_t> done = 0;
    forEach(runs.size(), [&](std::size_t i, std::size_t) {
        context.throwIfStopped();
        LeaderboardRow& row = board.rows[i];
        row = {.run = runs[i], .name = names[i], .bytes = uses[i].bytes, .modifiedNs = uses[i].modifiedNs};
        addScores(row, standings[i]);
        warnings[i] = inspect(row, now, context.silent());
        context.report(++done, runs.size());
    });
    for (std::size_t i = 0; i < runs.size(); ++i) {
        board.rows[i].copies = std::move(contenders.copies[runs[i].get()]);
        board.warnings.insert(board.warnings.end(), warnings[i].begin(), warnings[i].end());
        if (!uses[i].warning.empty())
            board.warnings.push_back(uses[i].warning);
    }
    board.varied = variedAmong(board.rows);
    return board;
}

} // namespace cairn
