#include "core/runs/scan/complete_run.h"

#include "core/runs/companions.h"
#include "core/runs/disk_use.h"
#include "core/runs/frameworks.h"
#include "core/runs/marks/pins.h"
#include "core/runs/marks/verdict_memory.h"
#include "core/runs/matching/counted_log.h"
#include "core/runs/matching/log_search.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/matching/match_logs.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/pointers.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/running_best.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/rank_rows.h"
#include "core/runs/scan/run_home.h"
#include "core/runs/series.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

using TypedPaths = std::map<std::string, std::string>;

/// A run that was claimed by its names goes to an earlier framework where its checkpoints turn out to be that one's.
const Framework& frameworkOf(const Run& run, const Frameworks& frameworks) {
    const Framework& claimer = frameworks.named(run.layout);
    if (claimer.claim != nullptr)
        return claimer;
    return *std::ranges::find_if(frameworks.all(), [&](const Framework& one) {
        return &one == &claimer || std::ranges::count(run.checkpoints, one.name, &Checkpoint::family) > 0;
    });
}

std::vector<Checkpoint> takeAliases(Run& run) {
    const auto isAlias = [](const Checkpoint& row) { return !row.linkTarget.empty(); };
    std::vector<Checkpoint> aliases;
    std::ranges::copy_if(run.checkpoints, std::back_inserter(aliases), isAlias);
    std::erase_if(run.checkpoints, isAlias);
    return aliases;
}

void addAliases(std::vector<Checkpoint> aliases, Run& run) {
    for (Checkpoint& alias : aliases) {
        const Checkpoint* target = run.find(alias.linkTarget);
        if (target == nullptr)
            continue;
        Checkpoint row = *target;
        row.path = std::move(alias.path);
        row.name = std::move(alias.name);
        row.linkTarget = std::move(alias.linkTarget);
        row.problem = std::move(alias.problem);
        row.bytes = 0;
        row.sectionBytes = {};
        run.checkpoints.push_back(std::move(row));
    }
}

/// A pattern is the user's word that the files which it fits are checkpoints.
void acceptPatterned(Run& run) {
    for (Checkpoint& row : run.checkpoints) {
        if (row.holds == Holding::Unsure && fieldsOf(row, run).isFromPattern) {
            row.holds = Holding::Model;
            row.holdingBasis = Basis::Labelled;
        }
    }
}

void chooseMonitor(Run& run) {
    if (run.monitor.empty())
        adoptLikeliestMonitor(run);
    const auto lacksScore = [&](const Checkpoint& row) {
        return row.isWholeModel() && row.hasCounter() && !row.score(run.monitor);
    };
    const bool hasMatchedLog = std::ranges::any_of(run.logs, [](const RunLog& log) { return log.match.has_value(); });
    if (run.logDoubt && !hasMatchedLog && run.monitorBasis != Basis::Stored &&
        std::ranges::any_of(run.checkpoints, lacksScore))
        run.monitorBasis = Basis::Guessed;
    const bool mayBeOfTraining = !run.monitor.empty() && run.monitorBasis != Basis::Stored && !isHeldOut(run.monitor);
    // A running best is kept of the validation score, whatever it is called.
    if (!mayBeOfTraining || (run.monitorBasis != Basis::Guessed && isRunningBestName(run.monitor)))
        return;
    if (!run.logDoubt && hasHeldOutScore(*run.history))
        run.logDoubt = Doubt{"the validation scores in its log are not matched to the checkpoints"};
    if (run.logDoubt)
        run.monitorBasis = Basis::Guessed;
}

void applyFramework(const Framework& framework, Run& run, Records& records, ScanCache& cache, const Context& context) {
    try {
        if (framework.completeInScan != nullptr)
            framework.completeInScan(framework, run, records.all, cache, context);
        else if (framework.complete != nullptr)
            framework.complete(framework, run, context);
        else
            completeByTable(framework, run, context);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    if (!run.logs.empty() || run.history->curves.empty())
        return;
    std::string path = run.history->source;
    // A history that is no file of its own comes from the state that each checkpoint has.
    for (const Checkpoint& row : run.checkpoints) {
        if (std::string state = row.fileNamed(framework.stateFile); run.history->source.empty() && !state.empty())
            path = std::move(state);
    }
    listOwnLog(run, path.empty() ? run.path : path);
}

void takeLogs(Run& run, Records candidates, const ScanShares& shares, const Context& context) {
    std::vector<FoundLog> files = shares.namedLogs.files;
    const bool isNamed = !shares.namedLogs.isEmpty();
    try {
        if (!isNamed && run.logs.empty())
            files = findLogs(run, context);
        // A framework may have put its own reading of a log among the records.
        std::erase_if(files, [&](const FoundLog& file) {
            return !isNamed && std::ranges::count(candidates.all, file.path, &FoundLog::path) > 0;
        });
        std::ranges::move(files, std::back_inserter(candidates.all));
        matchLogs(run, std::move(candidates), shares.ranking.logOffset, isNamed, context);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    // A number in a name that proves to be a logged score no longer tells models apart.
    const auto isExplained = [](const Checkpoint& row) { return row.seriesDoubt && row.logPosition; };
    if (std::ranges::any_of(run.checkpoints, isExplained))
        assignSeries(run);
    if (!run.logs.empty())
        sortByAge(run);
    settleHome(run, context);
}

/// A broken log can be tried by its framework, and again by the general search.
void dropRepeats(std::vector<std::string>& warnings) {
    std::set<std::string> seen;
    std::erase_if(warnings, [&](const std::string& warning) { return !seen.insert(warning).second; });
}

void noteGuessedOrder(Run& run) {
    const std::vector<const Checkpoint*> rows = latestFirst(run);
    if (const auto doubt = doubtOfLatest(run, rows))
        run.notes.push_back("The order is a guess, so no latest is known: " + doubt->cause + '.');
}

void spellAsTyped(Checkpoint& row, const std::string& typed) {
    const std::string own = row.isFolder ? joinPath(row.path, "") : row.path;
    const std::string_view folder = std::string_view(own).substr(0, own.rfind('/') + 1);
    const std::string typedFolder = row.isFolder ? joinPath(typed, "") : typed.substr(0, typed.rfind('/') + 1);
    for (CheckpointFile& file : row.files) {
        if (file.path == row.path)
            file.path = typed;
        else if (!folder.empty() && file.path.starts_with(folder))
            file.path.replace(0, folder.size(), typedFolder);
    }
    row.path = typed;
}

void keepWanted(Run& run, const TypedPaths& wanted) {
    const auto isUnwanted = [&](const auto& row) { return !wanted.contains(row.path); };
    std::erase_if(run.checkpoints, isUnwanted);
    std::erase_if(run.dumps, isUnwanted);
    for (Checkpoint& row : run.checkpoints)
        spellAsTyped(row, wanted.at(row.path));
    for (Dump& dump : run.dumps)
        dump.path = wanted.at(dump.path);
}

} // namespace

Run completeRun(FoundRun found, const ScanShares& shares, const Context& context) {
    const Frameworks& frameworks = shares.frameworks;
    const RankOptions& options = shares.ranking;
    Run run = std::move(found.run);
    std::vector<Checkpoint> aliases = takeAliases(run);
    joinRankRows(run, found.wanted, frameworks, context);
    const Framework& framework = frameworkOf(run, frameworks);
    run.layout = framework.name;
    if (run.home.empty())
        run.home = run.path;
    run.patterns = options.patterns;
    for (const std::string& pattern : framework.namePatterns)
        run.patterns.emplace_back(pattern);
    acceptPatterned(run);
    attachCompanions(run, [&](const Checkpoint& row) {
        return found.wanted.contains(row.path) ||
               std::ranges::find(aliases, row.path, &Checkpoint::linkTarget) != aliases.end();
    });
    Records records;
    if (run.modelCount() > 0)
        records = recordsOf(run, shares.namedLogs, frameworks, shares.cache, context);
    if (!run.checkpoints.empty())
        applyFramework(framework, run, records, shares.cache, context);
    assignSeries(run);
    sortByAge(run);
    dropPlaceholderScores(run);
    creditRunningBests(run);
    mentionStoredBests(run);
    if (run.modelCount() > 0)
        takeLogs(run, std::move(records), shares, context);
    if (frameworks.named(run.layout).takesAnyFolder && run.modelCount() > 0)
        findSettingsFile(run, frameworks, context);
    chooseMonitor(run);
    if (!aliases.empty()) {
        addAliases(std::move(aliases), run);
        sortByAge(run);
    }
    readPointers(run, frameworks.named(run.layout), context);
    settleRanking(run, options);
    markPinned(run, shares.cache, context);
    if (shares.recallsChecks)
        markChecked(run, context);
    if (!found.wanted.empty())
        keepWanted(run, found.wanted);
    noteGuessedOrder(run);
    findHardLinks(run);
    dropRepeats(run.warnings);
    run.isComplete = true;
    return run;
}

} // namespace cairn
