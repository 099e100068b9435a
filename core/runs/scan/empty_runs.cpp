#include "core/runs/scan/empty_runs.h"

#include "core/base/text.h"
#include "core/runs/frameworks.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/logs/logs.h"
#include "core/runs/logs/placeholders.h"
#include "core/runs/marks/pins.h"
#include "core/runs/matching/log_search.h"
#include "core/runs/matching/records.h"
#include "core/runs/matching/sibling_logs.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/discover.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/run_home.h"
#include "core/runs/tracker.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// What the runs so far account for, by real paths.
class Taken {
public:
    explicit Taken(const Context& context) : context_(context) {}

    void add(const Run& run) {
        const std::string home = canonicalPath(run.home, context_);
        homes_.insert(home);
        homes_.insert(canonicalPath(run.path, context_));
        if (!run.logs.empty())
            homesWithLogs_.insert(home);
        for (const RunLog& log : run.logs) {
            logs_.emplace(absolutePath(log.path, context_), log.id);
            // A trainer may write several files for one log.
            if (log.id.empty())
                homes_.insert(canonicalPath(parentPath(log.path), context_));
        }
    }

    /// The logs in and below such a folder are its tracker's to read.
    void addStore(const std::string& folder) {
        homes_.insert(canonicalPath(folder, context_));
        homesWithLogs_.insert(canonicalPath(folder, context_));
    }

    bool hasLog(const FoundLog& log) const { return logs_.contains({absolutePath(log.path, context_), log.id}); }

    /// Such a folder holds a run's evaluations, or its logs in another form.
    bool isWithinRun(const std::string& folder) const {
        std::string path = canonicalPath(folder, context_);
        if (homes_.contains(path))
            return true;
        for (; contains(path, "/") && path != parentPath(path); path = parentPath(path)) {
            if (homesWithLogs_.contains(parentPath(path)))
                return true;
        }
        return false;
    }

private:
    const Context& context_;
    std::set<std::string> homes_;
    std::set<std::string> homesWithLogs_;
    std::set<std::pair<std::string, std::string>> logs_;
};

/// "first/logs/train" holds logs of the run "first".
std::string homeOfLogs(std::string folder, const Context& context) {
    const auto isOnlyForLogs = [](const std::string& name) {
        const std::vector<std::string> parts = words(name);
        const bool isOneLineOfChart = parts.size() > 1 && isSplitName(parts.back()) && isScoreName(parts.front());
        return isSplitName(name) || isOneLineOfChart || isLogFolderName(name);
    };
    // A run of its own may be called "train", so such a name needs a sibling of its kind.
    const auto hasSiblingSplit = [&](const std::string& path) {
        return std::ranges::count_if(entriesOrNone(parentPath(path), context), isSplitName, &FolderEntry::name) > 1;
    };
    while (isOnlyForLogs(std::string(fileName(folder))) && (!isSplitName(fileName(folder)) || hasSiblingSplit(folder)))
        folder = parentPath(folder);
    return folder;
}

/// A table of results has scores too, but no counter. A job that died at once has only begun its log.
bool isOfTraining(const FoundLog& log) {
    if (isEventFile(fileName(log.path)))
        return true;
    const bool hasScore =
        std::ranges::any_of(log.history.curves, [](const auto& named) { return isScoreName(named.first); });
    if (log.history.axis != Axis::Row)
        return hasScore || log.history.curves.empty();
    const auto isTrainingCurve = [](const auto& named) { return named.second.size() > 1 && isLossName(named.first); };
    return std::ranges::any_of(log.history.curves, isTrainingCurve);
}

void addLog(FoundLog log, Run& run) {
    run.logs.push_back({.path = log.path, .id = log.id, .whyUnmatched = "the run has no checkpoint"});
    takeDescription(log, run);
    dropPlaceholders(log.history);
    if (!areRivals(*run.history, log.history))
        run.addHistory(std::move(log.history));
}

RunPtr finished(Run run, const Frameworks& frameworks, const RankOptions& ranking, const Context& context) {
    findSettingsFile(run, frameworks, context);
    adoptMonitor(run, run.monitor.empty() ? likeliestMetricOf(*run.history) : std::string(run.monitor));
    settleRanking(run, ranking);
    run.isComplete = true;
    return std::make_shared<Run>(std::move(run));
}

Run runAt(const std::string& home, const Frameworks& frameworks) {
    Run run = emptyRun(home, frameworks.fallback(), frameworks);
    run.home = home;
    return run;
}

/// The run that a trainer makes of a folder of its logs.
std::optional<Run> trainersRunAt(const std::string& folder, const Frameworks& frameworks, const Context& context) {
    for (const Framework& framework : frameworks.all()) {
        if (framework.completeEmpty == nullptr)
            continue;
        Run run = runAt(folder, frameworks);
        run.layout = framework.name;
        try {
            if (framework.completeEmpty(framework, run, context))
                return run;
        } catch (const Error&) {
            // The general readers take the folder, and name what is wrong with it.
            return std::nullopt;
        }
    }
    return std::nullopt;
}

struct BegunRun {
    Run run;
    std::vector<FoundLog> logs;
};

/// By their homes.
std::map<std::string, BegunRun> runsOfLogs(std::span<const std::string> folders, Taken& taken,
                                           const Frameworks& frameworks, const Context& context) {
    std::map<std::string, BegunRun> runs;
    for (const std::string& folder : folders) {
        const std::string home = homeOfLogs(folder, context);
        if (taken.isWithinRun(home))
            continue;
        if (const auto run = trainersRunAt(folder, frameworks, context)) {
            if (!taken.isWithinRun(run->home)) {
                taken.add(*run);
                runs[run->home].run = *run;
            }
            continue;
        }
        for (FoundLog& log : readLogsIn(folder, entriesOrNone(folder, context), context)) {
            if (isOfTraining(log) && !taken.hasLog(log))
                runs.try_emplace(home, BegunRun{runAt(home, frameworks), {}})
                    .first->second.logs.push_back(std::move(log));
        }
    }
    return runs;
}

} // namespace

void EmptyRunFinder::notice(const Folder& folder) {
    if (folder.anyFile(mayBeLog))
        logFolders_.push_back(folder.path());
    for (const Framework& framework : frameworks_.all()) {
        const Tracker* tracker = framework.tracker;
        if (tracker != nullptr && tracker->holdsRecords != nullptr && tracker->holdsRecords(folder))
            stores_.emplace_back(tracker, folder.path());
    }
}

std::vector<RunPtr> EmptyRunFinder::finish(std::span<const RunPtr> others, ScanCache& cache, std::vector<Error>& errors,
                                           const Context& context) const {
    Taken taken(context);
    for (const RunPtr& run : others)
        taken.add(*run);
    std::vector<FoundLog> records;
    for (const auto& [tracker, folder] : stores_) {
        try {
            std::ranges::move(tracker->recordsIn(folder, cache, context), std::back_inserter(records));
        } catch (const Error& error) {
            errors.push_back(error);
        }
    }
    for (const FoundLog& record : records) {
        if (!record.folder.empty() && !record.history.curves.empty())
            taken.addStore(record.folder);
    }

    std::vector<RunPtr> runs;
    const auto finishRun = [&](Run run) {
        if (fileInfo(run.path, context).type == FileType::Folder)
            markPinned(run, cache, context);
        taken.add(*runs.emplace_back(finished(std::move(run), frameworks_, ranking_, context)));
    };
    for (auto& [home, begun] : runsOfLogs(logFolders_, taken, frameworks_, context)) {
        auto& [run, logs] = begun;
        reconcileSiblings(logs);
        Records own = recordsOf(run, {}, frameworks_, cache, context);
        for (FoundLog& record : own.all) {
            if (record.tie != Tie::Nearby && !own.contested.contains({record.path, record.id}) && !taken.hasLog(record))
                logs.push_back(std::move(record));
        }
        for (FoundLog& log : logs)
            addLog(std::move(log), run);
        finishRun(std::move(run));
    }
    for (FoundLog& record : records) {
        if (taken.hasLog(record))
            continue;
        Run run = runAt(record.folder.empty() ? record.path + '#' + record.id : record.folder, frameworks_);
        addLog(std::move(record), run);
        finishRun(std::move(run));
    }
    return runs;
}

} // namespace cairn
