#include "core/runs/scan/complete_run.h"

#include "core/runs/companions.h"
#include "core/runs/disk_use.h"
#include "core/runs/frameworks.h"
#include "core/runs/logs/nearby_logs.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/pointers.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/running_best.h"
#include "core/runs/scan/by_table.h"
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

void chooseMonitor(Run& run, const Context& context) {
    if (run.monitor.empty())
        adoptLikeliestMonitor(run);
    const bool mayBeOfTraining = !run.monitor.empty() && run.monitorBasis != Basis::Stored && !isHeldOut(run.monitor);
    // A running best is kept of the validation score, whatever it is called.
    if (!mayBeOfTraining || (run.monitorBasis != Basis::Guessed && isRunningBestName(run.monitor)))
        return;
    if (run.history->curves.empty() ? findValidationLog(run.path, context).empty() : !hasHeldOutScore(*run.history))
        return;
    run.logDoubt = Doubt{"the validation scores in its log are not matched to the checkpoints"};
    run.monitorBasis = Basis::Guessed;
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

Run completeRun(FoundRun found, const Frameworks& frameworks, const RankOptions& options, const Context& context) {
    Run run = std::move(found.run);
    std::vector<Checkpoint> aliases = takeAliases(run);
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
    const auto complete = framework.complete != nullptr ? framework.complete : completeByTable;
    try {
        if (!run.checkpoints.empty())
            complete(framework, run, context);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    assignSeries(run);
    sortByAge(run);
    dropPlaceholderScores(run);
    creditRunningBests(run);
    mentionStoredBests(run);
    chooseMonitor(run, context);
    if (!aliases.empty()) {
        addAliases(std::move(aliases), run);
        sortByAge(run);
    }
    readPointers(run, context);
    settleRanking(run, options);
    if (!found.wanted.empty())
        keepWanted(run, found.wanted);
    noteGuessedOrder(run);
    findHardLinks(run);
    run.isComplete = true;
    return run;
}

} // namespace cairn
