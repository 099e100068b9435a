#include "core/ops/leaderboard/leaderboard.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/frameworks/registry.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/ops/leaderboard/diagnosis.h"
#include "core/ops/leaderboard/findings.h"
#include "core/ops/leaderboard/folder_use.h"
#include "core/ops/leaderboard/influence.h"
#include "core/ops/leaderboard/weight_probe.h"
#include "core/ops/prune/retention.h"
#include "core/runs/contents/details.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/folder.h"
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
        const bool isBroken = row.problem && row.problem->status() != Status::Unsupported;
        const bool failedCheck = row.failedCheck() && row.linkTarget.empty() && !holdsNan(row);
        if (row.holds == Holding::Model && (isBroken || failedCheck))
            damaged.push_back(&row);
    }
    if (damaged.empty())
        return {};
    std::string text = damaged.back()->name + ": " + faultOf(*damaged.back()).value_or(Problem()).message;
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
    std::string tensor = findNonFiniteWeight(details.contents, context);
    if (const auto& checked = newest.front()->checked; tensor.empty() && checked && holdsNan(*newest.front()))
        tensor = checked->tensors.empty() ? "a tensor" : checked->tensors.front();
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
    row.damage = describeDamage(run);
    row.spareBytes = spareBytesOf(run);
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

std::vector<RunPtr> rankedAnew(std::span<const RunPtr> runs, const std::string& metric) {
    std::vector<RunPtr> ranked(runs.begin(), runs.end());
    for (RunPtr& run : ranked) {
        if (metric.empty() || (run->monitor == metric && run->monitorBasis != Basis::Guessed))
            continue;
        auto copy = std::make_shared<Run>(*run);
        settleRanking(*copy, {.metric = metric});
        run = std::move(copy);
    }
    return ranked;
}

void takeKnown(LeaderboardRow& row, const std::map<std::string, LeaderboardRow>& known, std::int64_t now) {
    const Run& run = *row.run;
    if (const auto found = known.find(run.path); found != known.end()) {
        row.hyperparameters = found->second.hyperparameters;
        row.findings = found->second.findings;
        row.bytes = found->second.bytes;
        row.spareBytes = found->second.spareBytes;
        row.modifiedNs = found->second.modifiedNs;
    } else {
        row.hyperparameters = run.trackedHyperparameters;
        row.bytes = run.bytes();
    }
    for (const Checkpoint& checkpoint : run.checkpoints)
        row.modifiedNs = std::max(row.modifiedNs, checkpoint.modifiedNs);
    row.checkpoints = countDistinctModels(run);
    row.damage = describeDamage(run);
    row.state = stateOf(row, now);
}

void compareSettings(Leaderboard& board) {
    board.varied = variedAmong(board.rows);
    board.influences = findInfluences(board.rows, board.varied);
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

Leaderboard arrangeLeaderboard(std::span<const RunPtr> scanned, const std::string& metric,
                               const std::map<std::string, LeaderboardRow>& known) {
    const std::vector<RunPtr> ranked = rankedAnew(scanned, metric);
    Contenders contenders = findContenders(ranked);
    std::vector<Standing> standings = rankRuns(contenders.runs);
    orderUnranked(standings);
    std::vector<RunPtr> runs(standings.size());
    std::ranges::transform(standings, runs.begin(), &Standing::run);
    const std::vector<std::string> names = nameRuns(runs);
    const std::int64_t now = nowNs();
    Leaderboard board{.runCount = runs.size()};
    for (std::size_t i = 0; i < runs.size(); ++i) {
        LeaderboardRow& row = board.rows.emplace_back(LeaderboardRow{.run = runs[i], .name = names[i]});
        row.copies = std::move(contenders.copies[runs[i].get()]);
        addScores(row, standings[i]);
        takeKnown(row, known, now);
    }
    compareSettings(board);
    return board;
}

std::vector<std::string> inspectRuns(std::span<LeaderboardRow> rows, const Context& context) {
    std::vector<RunPtr> runs;
    std::vector<std::string> paths;
    for (const LeaderboardRow& row : rows) {
        runs.push_back(row.run);
        paths.push_back(row.run->path);
    }
    const ParallelLoop forEach = loopForReading(paths, context);
    const std::vector<FolderUse> uses = measureFolders(runs, forEach, context);
    const std::int64_t now = nowNs();
    std::vector<std::vector<std::string>> warnings(runs.size());
    std::atomic<std::size_t> done = 0;
    forEach(runs.size(), [&](std::size_t i, std::size_t) {
        context.throwIfStopped();
        rows[i].bytes = uses[i].bytes;
        rows[i].modifiedNs = uses[i].modifiedNs;
        rows[i].hyperparameters.clear();
        warnings[i] = inspect(rows[i], now, context.silent());
        context.report(++done, runs.size());
    });
    std::vector<std::string> all;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        std::ranges::move(warnings[i], std::back_inserter(all));
        if (!uses[i].warning.empty())
            all.push_back(uses[i].warning);
    }
    return all;
}

Leaderboard buildLeaderboard(std::span<const RunPtr> scanned, const Context& context) {
    Leaderboard board = arrangeLeaderboard(scanned, {}, {});
    board.warnings = inspectRuns(board.rows, context);
    for (LeaderboardRow& row : board.rows) {
        if (row.name.empty())
            row.name = realName(row.run->home.empty() ? row.run->path : row.run->home, context);
    }
    compareSettings(board);
    return board;
}

} // namespace cairn
