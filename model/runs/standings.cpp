#include "model/runs/standings.h"

#include "core/base/text.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/ops/leaderboard/influence.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/runs/run_filter.h"
#include "model/shell/advice.h"

#include <set>

#include <QThreadPool>

namespace cairn {
namespace {

constexpr std::size_t sketchPoints = 32;

std::vector<double> sketchOf(const Run& run) {
    std::vector<double> values;
    if (const Curve* curve = run.history->find(run.monitor)) {
        const std::size_t count = std::min(curve->size(), sketchPoints);
        for (std::size_t i = 0; i < count; ++i)
            values.push_back((*curve)[count > 1 ? i * (curve->size() - 1) / (count - 1) : 0].value);
        return values;
    }
    const std::size_t stride = run.checkpoints.size() / sketchPoints + 1;
    for (std::size_t i = 0; i < run.checkpoints.size(); i += stride) {
        if (const auto score = run.checkpoints[i].score(run.monitor); score && run.checkpoints[i].isWholeModel())
            values.push_back(*score);
    }
    return values;
}

RunEntry entryOf(LeaderboardRow row, bool isTraining) {
    RunEntry entry{.row = std::move(row), .isTraining = isTraining};
    const Run& run = entry.run();
    if (entry.row.name.empty())
        entry.row.name = fileName(run.path);
    entry.label = entry.row.name;
    entry.diagnosis = diagnose(entry.row);
    entry.notable = mostNotableOf(run);
    entry.sketch = sketchOf(run);
    // One file alone has not been compared with anything.
    if (run.isComplete && run.checkpoints.size() > 1) {
        entry.best = bestOf(run);
        entry.latest = latestOf(run);
    }
    return entry;
}

void addOthers(std::span<const RunPtr> runs, Standings& standings) {
    std::vector<RunPtr> others;
    std::ranges::copy_if(runs, std::back_inserter(others), [&](const RunPtr& run) {
        return !standings.positions.contains(run->path) && (!run->checkpoints.empty() || !run->dumps.empty());
    });
    const std::vector<std::string> names = nameRuns(others);
    for (std::size_t i = 0; i < others.size(); ++i) {
        LeaderboardRow row{.run = others[i], .name = names[i], .bytes = others[i]->bytes()};
        for (const Checkpoint& checkpoint : row.run->checkpoints)
            row.modifiedNs = std::max(row.modifiedNs, checkpoint.modifiedNs);
        standings.positions.emplace(row.run->path, standings.entries.size());
        standings.entries.push_back(entryOf(std::move(row), false));
    }
}

void listMetrics(Standings& standings) {
    std::vector<RunPtr> runs;
    std::set<std::string> curves;
    for (const RunEntry& entry : standings.entries) {
        runs.push_back(entry.row.run);
        for (const auto& named : entry.run().history->curves)
            curves.insert(named.first);
    }
    std::vector<RunPtr> ranked;
    for (const RunEntry& entry : standings.entries) {
        if (entry.row.score)
            ranked.push_back(entry.row.run);
    }
    const std::vector<std::string> monitors = monitorsOf(ranked.empty() ? runs : ranked);
    standings.hasOtherMonitors = monitors.size() > 1;
    for (const RunEntry& entry : standings.entries) {
        if (standings.metric.empty() && !monitors.empty() && entry.run().monitor == monitors.front()) {
            standings.metric = monitors.front();
            standings.mode = entry.run().mode;
        }
    }
    standings.metrics = metricsOf(runs);
    curves.insert(standings.metrics.begin(), standings.metrics.end());
    standings.curves.assign(curves.begin(), curves.end());
    const auto interest = [&](const std::string& name) {
        const bool isScore = isScoreName(name);
        const bool isMonitor = std::ranges::count(monitors, name) > 0;
        return std::tuple(name != standings.metric, !isMonitor, !(isScore && isHeldOut(name)), !isScore,
                          isScore && !isWholeLossName(name), name.size());
    };
    for (std::vector<std::string>* names : {&standings.metrics, &standings.curves}) {
        std::map<std::string, decltype(interest(""))> ranks;
        for (const std::string& name : *names)
            ranks.emplace(name, interest(name));
        std::ranges::stable_sort(*names, {}, [&](const std::string& name) { return ranks.at(name); });
        // A file's name has to spell "val/loss" as "val_loss", which is no second metric.
        std::set<std::vector<std::string>> seen;
        std::erase_if(*names, [&](const std::string& name) {
            return !seen.insert(words(name)).second && std::ranges::count(monitors, name) == 0;
        });
    }
}

void orderVaried(Standings& standings, const Leaderboard& board) {
    for (const Influence& influence : board.influences) {
        if (influence.isBeyondChance)
            standings.varied.push_back(influence.name);
    }
    for (const std::string& name : board.varied) {
        if (std::ranges::count(standings.varied, name) == 0)
            standings.varied.push_back(name);
    }
}

/// One folder's runs get the names, ranks and columns that they would have if it were open alone.
void adopt(const Standings& narrow, Standings& standings) {
    for (const RunEntry& own : narrow.entries) {
        RunEntry& entry = standings.entries[standings.positions.find(own.path())->second];
        entry.label = own.label;
        entry.row.rank = own.row.rank;
    }
    standings.prefix = narrow.prefix;
    standings.metric = narrow.metric;
    standings.mode = narrow.mode;
    standings.hasOtherMonitors = narrow.hasOtherMonitors;
    standings.metrics = narrow.metrics;
    standings.curves = narrow.curves;
    standings.varied = narrow.varied;
}

bool liesIn(const std::string& path, const std::string& folder) {
    return folder.empty() || isAtOrBelow(path, folder);
}

void applyQuery(Standings& standings, Leaderboard board) {
    const RunQuery& query = standings.query;
    RunFilter filter;
    try {
        filter = RunFilter(query.filter, board);
        board = selectRuns(std::move(board), {.sortKey = query.sortKey});
    } catch (const Error& error) {
        standings.queryProblem = worded(error);
        return;
    }
    std::vector<RunEntry*> ordered;
    ordered.reserve(standings.entries.size());
    for (const LeaderboardRow& row : board.rows)
        ordered.push_back(&standings.entries[standings.positions.find(row.run->path)->second]);
    for (RunEntry& entry : standings.entries) {
        if (!entry.isTraining)
            ordered.push_back(&entry);
    }
    for (RunEntry* entry : ordered) {
        if (!liesIn(entry->path(), query.folder) || !filter.admits(entry->row, entry->checkpoints))
            continue;
        standings.shown.push_back(entry);
        for (const Checkpoint* checkpoint : entry->checkpoints)
            entry->places.emplace(checkpoint->path, static_cast<int>(entry->places.size()));
    }
}

} // namespace

const Checkpoint* RunEntry::shownAt(std::string_view checkpointPath) const {
    const auto found = places.find(checkpointPath);
    return found != places.end() ? checkpoints[static_cast<std::size_t>(found->second)] : nullptr;
}

const RunEntry* Standings::find(std::string_view runPath) const {
    const auto found = positions.find(runPath);
    return found != positions.end() ? &entries[found->second] : nullptr;
}

std::vector<const RunEntry*> Standings::trainings() const {
    std::vector<const RunEntry*> found;
    std::ranges::copy_if(shown, std::back_inserter(found), &RunEntry::isTraining);
    std::ranges::sort(found);
    return found;
}

StandingsPtr makeStandings(std::span<const RunPtr> runs, const RunQuery& query,
                           const std::map<std::string, LeaderboardRow>& known, bool isInspected) {
    // Freeing thousands of checkpoints would stall the GUI thread, which is usually the last to let go.
    const std::shared_ptr<Standings> standings(
        new Standings, [](const Standings* old) { QThreadPool::globalInstance()->start([old] { delete old; }); });
    standings->query = query;
    standings->isInspected = isInspected;
    Leaderboard board = arrangeLeaderboard(runs, query.metric, known);
    std::vector<std::string> labels;
    for (const LeaderboardRow& row : board.rows) {
        standings->positions.emplace(row.run->path, standings->entries.size());
        labels.push_back(standings->entries.emplace_back(entryOf(row, true)).label);
    }
    standings->prefix = takeSharedPrefix(labels);
    for (std::size_t i = 0; i < labels.size(); ++i)
        standings->entries[i].label = std::move(labels[i]);
    addOthers(runs, *standings);
    listMetrics(*standings);
    orderVaried(*standings, board);
    if (!query.folder.empty()) {
        std::vector<RunPtr> inside;
        std::ranges::copy_if(runs, std::back_inserter(inside), [&](const RunPtr& run) {
            return standings->positions.contains(run->path) && liesIn(run->path, query.folder);
        });
        adopt(*makeStandings(inside, {.metric = query.metric}, known, isInspected), *standings);
    }
    standings->influences = board.influences;
    const std::size_t trainingCount = board.rows.size();
    applyQuery(*standings, std::move(board));
    if (const auto trainings = standings->trainings(); trainings.size() < trainingCount) {
        std::vector<LeaderboardRow> rows(trainings.size());
        std::ranges::transform(trainings, rows.begin(), &RunEntry::row);
        standings->influences = findInfluences(rows, standings->varied);
    }
    return standings;
}

} // namespace cairn
