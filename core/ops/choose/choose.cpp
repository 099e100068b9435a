#include "core/ops/choose/choose.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/unread.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/display.h"
#include "core/storage/network.h"
#include <algorithm>
#include <functional>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

[[noreturn]] void refuse(const Doubt& doubt, const std::string& where) {
    throw doubt.refusalAt(where);
}

void append(std::vector<std::string>& remarks, std::vector<std::string> more) {
    std::ranges::move(more, std::back_inserter(remarks));
}

std::vector<RunPtr> requireTrainings(std::span<const RunPtr> runs, const std::string& where) {
    std::vector<RunPtr> trainings = trainingsAmong(runs);
    if (!trainings.empty())
        return trainings;
    for (const RunPtr& run : runs) {
        if (run->checkpoints.empty())
            continue;
        const Checkpoint& first = run->checkpoints.front();
        throw Error(ErrorCode::NotFound,
                    fmt::format("no model was found there. {} holds {}, and is used only where it is named", first.path,
                                describe(first.holds)),
                    where);
    }
    throw Error(ErrorCode::NotFound, "no checkpoints were found there", where);
}

RunPtr onlyRun(std::span<const RunPtr> runs, const std::string& where) {
    if (runs.size() > 1)
        throw Error(ErrorCode::Usage, fmt::format("it holds {} runs", runs.size()), where, {Remedy::NameOneRun});
    return runs.front();
}

/// Throws for the first checkpoint that could not be opened, since that is then why nothing was found.
void requireOpened(std::span<const RunPtr> runs) {
    for (const RunPtr& run : runs) {
        for (const Checkpoint& row : run->checkpoints) {
            if (row.problem && row.problem->kind == ProblemKind::Unreadable)
                throw Error(ErrorCode::Io, row.problem->message, row.path);
        }
    }
}

[[noreturn]] void explainNoBest(std::span<const RunPtr> runs, const std::string& where) {
    requireOpened(runs);
    const std::vector<std::string> metrics = metricsOf(runs);
    const Remedy remedy = metrics.empty() ? Remedy::TakeLatest : Remedy::ChooseMetric;
    throw Error(ErrorCode::Usage, "no sound checkpoint has a score to rank by", where,
                {remedy, fmt::format("{}", fmt::join(metrics, ", "))});
}

/// A run whose log is not matched is out of the race where no row of that log beats the score.
bool cannotBeat(const Run& run, const Run& winner, double score) {
    const Curve* curve = run.history->find(winner.monitor);
    const auto beats = [&](const Point& point) {
        return isBetter(point.value, score, winner.mode.value_or(Mode::Min));
    };
    return curve != nullptr && std::ranges::none_of(*curve, beats);
}

/// The run with the best score, or null where none has any.
RunPtr bestScoringRun(std::span<const RunPtr> runs, const std::string& where) {
    RunPtr winner;
    double bestScore = 0;
    std::set<std::string> monitors;
    std::set<std::optional<Mode>> modes;
    std::vector<std::pair<RunPtr, Doubt>> unmatched;
    for (const RunPtr& run : runs) {
        const Best best = findBestScore(*run);
        if (best.doubt && run->logDoubt) {
            unmatched.emplace_back(run, *best.doubt);
            continue;
        }
        if (best.doubt)
            refuse(*best.doubt, run->path);
        if (best.checkpoint == nullptr) {
            requireOpened({&run, 1});
            continue;
        }
        monitors.insert(run->monitor);
        modes.insert(run->mode);
        const double score = best.checkpoint->score(run->monitor).value_or(0);
        if (!winner || isBetter(score, bestScore, run->mode.value_or(Mode::Min))) {
            winner = run;
            bestScore = score;
        }
    }
    for (const auto& [run, doubt] : unmatched) {
        if (!winner || !cannotBeat(*run, *winner, bestScore))
            refuse(doubt, run->path);
    }
    if (monitors.size() > 1)
        throw Error(ErrorCode::Usage, fmt::format("its runs monitor different metrics ({})", fmt::join(monitors, ", ")),
                    where, {Remedy::ChooseMetric});
    if (modes.size() > 1)
        throw Error(ErrorCode::Usage, "its runs rank " + winner->monitor + " in opposite directions", where,
                    {Remedy::Mode});
    return winner;
}

/// The folds of a cross-validation are each scored on other data, and predict together.
void requireNoEnsemble(const Run& winner, std::span<const RunPtr> runs, const std::string& where) {
    const Patterns& folders = allFrameworks().named(winner.layout).ensembleFolders;
    const auto isMember = [&](const RunPtr& run) {
        return parentPath(run->path) == parentPath(winner.path) && fitsAny(fileName(run->path), folders);
    };
    if (const auto members = std::ranges::count_if(runs, isMember); members > 1)
        refuse(
            {fmt::format("{} of its runs make one ensemble, so none of them is the best", members), Remedy::NameOneRun},
            where);
}

/// Of several runs without scores, the only one that names a best.
RunPtr onlyRunWithNamedBest(std::span<const RunPtr> runs, const std::string& where) {
    std::vector<RunPtr> naming;
    std::ranges::copy_if(runs, std::back_inserter(naming), [](const RunPtr& run) { return bestOf(*run) != nullptr; });
    if (naming.empty())
        explainNoBest(runs, where);
    return onlyRun(naming, where);
}

Choice acceptBest(const RunPtr& run, const Best& best) {
    Choice choice{run, best.checkpoint, requireNoneBetterUnread(*run, *best.checkpoint)};
    if (!best.isByName)
        choice.doubt = doubtOfRanking(*run);
    if (best.isByName)
        choice.remarks.emplace_back("it is named as the best, and no score says more");
    else if (auto remark = remarkOnRanking(*run))
        choice.remarks.push_back(std::move(*remark));
    const auto isUnscored = [&](const Checkpoint& row) {
        return row.isWholeModel() && row.hasCounter() && !row.score(run->monitor);
    };
    const auto unscored = static_cast<std::size_t>(std::ranges::count_if(run->checkpoints, isUnscored));
    if (!best.isByName && unscored > 0 && !isRunningBestName(run->monitor))
        choice.remarks.push_back(
            fmt::format("{} is unknown for {}", run->monitor, formatCount(unscored, "other checkpoint")));
    return choice;
}

/// A generator and a discriminator, or the members of an ensemble, each have a latest of their own.
void requireOneModel(const Rows& rows, const std::string& where) {
    const Checkpoint& latest = *rows.front();
    for (const Checkpoint* other : rows) {
        if (other->series == latest.series || other->generation != latest.generation ||
            other->basis == Basis::Guessed || other->isVisitor || isCopyOf(*other, latest))
            continue;
        const bool isSavedWithIt = isSameMoment(*other, latest) || (!other->hasCounter() && !latest.hasCounter());
        if (other->structure != latest.structure || other->nameShape == latest.nameShape || isSavedWithIt)
            refuse({fmt::format("it holds several models, such as {} and {}, and no score", latest.name, other->name),
                    Remedy::NameOne},
                   where);
    }
}

Choice acceptLatest(const RunPtr& run, const std::string& where) {
    Rows rows = latestFirst(*run);
    dropExportedGraphs(rows);
    if (rows.empty()) {
        requireOpened({&run, 1});
        throw Error(ErrorCode::NotFound, "none of its checkpoints is whole; name one to use it all the same", where);
    }
    if (const auto doubt = doubtOfLatest(*run, rows))
        refuse(*doubt, where);
    requireOneModel(rows, where);
    Choice choice{run, rows.front(), requireNoneBetterUnread(*run, *rows.front())};
    requireNoneLaterUnread(*run, *rows.front());
    choice.remarks.push_back("taking the run's newest checkpoint, " + rows.front()->name + ", since none has a score");
    return choice;
}

Choice bestOrLatest(const RunPtr& run, const std::string& where) {
    if (run->modelCount() == 1)
        return {run, &run->checkpoints.front(), {"taking the run's only model, " + run->checkpoints.front().name}};
    const Best best = findBest(*run);
    if (best.doubt)
        refuse(*best.doubt, where);
    if (best.checkpoint == nullptr && run->isMonitorChosen)
        explainNoBest({&run, 1}, where);
    if (best.checkpoint == nullptr)
        return acceptLatest(run, where);
    Choice choice = acceptBest(run, best);
    choice.remarks.insert(choice.remarks.begin(), "taking the run's best checkpoint, " + best.checkpoint->name);
    return choice;
}

/// What was asked for by name is taken whatever it holds.
std::optional<Choice> onlyCheckpointOf(const RunPtr& run, const std::string& where) {
    if (run->checkpoints.size() != 1)
        return std::nullopt;
    const Checkpoint& row = run->checkpoints.front();
    const bool isNamed = joinPath(row.path, "") == joinPath(where, "");
    if (!isNamed && row.holds != Holding::Model)
        return std::nullopt;
    return Choice{run, &row, {}};
}

/// Converters write beside the model that they read, and its folder still means that model.
std::optional<Choice> modelAmongItsConversions(const RunPtr& run, const std::string& where) {
    const auto isNamed = [&](const Checkpoint& row) { return joinPath(row.path, "") == joinPath(where, ""); };
    const auto model = std::ranges::find_if(run->checkpoints, isNamed);
    if (model == run->checkpoints.end() || !model->isWholeModel())
        return std::nullopt;
    const auto isItOrAConversion = [&](const Checkpoint& row) {
        const bool isOtherForm =
            !row.isFolder && !row.format.empty() && row.format != model->format && !formatNamed(row.format).isPickled();
        return isNamed(row) || (isOtherForm && !row.hasCounter() && row.metrics.empty());
    };
    if (!std::ranges::all_of(run->checkpoints, isItOrAConversion))
        return std::nullopt;
    return Choice{run, &*model, {}};
}

std::optional<Choice> choiceByName(std::span<const RunPtr> runs, const std::string& where, const Context& context) {
    if (runs.size() != 1)
        return std::nullopt;
    const RunPtr& only = runs.front();
    if (only->checkpoints.empty() && only->dumps.size() == 1) {
        const auto run = std::make_shared<Run>(*only);
        Checkpoint& dump = run->checkpoints.emplace_back(asCheckpoint(run->dumps.front()));
        readCheckpoint(dump, allFrameworks(), context);
        return Choice{run, &dump, {}};
    }
    if (auto choice = onlyCheckpointOf(only, where))
        return choice;
    return modelAmongItsConversions(only, where);
}

/// The candidates of one run for resuming.
struct Queue {
    RunPtr run;
    Rows candidates;
};

/// Steps in one run say nothing of how it stands to the epochs of another.
void requireSameUnits(std::span<const Queue> queues, const Checkpoint& furthest, const std::string& where) {
    for (const Queue& queue : queues) {
        const Checkpoint& other = *queue.candidates.front();
        const bool countSaves = !furthest.step && !furthest.epoch && other.nameCounter;
        if (&other != &furthest && !(other.step && furthest.step) && !(other.epoch && furthest.epoch) && !countSaves)
            refuse({fmt::format("no counter says whether {} or {} got further", furthest.path, other.path),
                    Remedy::NameOne},
                   where);
    }
}

} // namespace

std::optional<std::string> remarkOnRanking(const Run& run) {
    const bool isModeGiven = run.modeSource == ModeSource::Stated || run.modeSource == ModeSource::Option;
    if (isModeGiven && run.monitorBasis != Basis::Guessed)
        return std::nullopt;
    return "ranked by " + describeRanking(run);
}

std::vector<RunPtr> trainingsAmong(std::span<const RunPtr> runs) {
    std::vector<RunPtr> trainings;
    std::ranges::copy_if(runs, std::back_inserter(trainings), [](const RunPtr& run) { return run->modelCount() > 0; });
    const auto isLoneModel = [](const RunPtr& run) {
        const Checkpoint& first = run->checkpoints.front();
        const bool isInput = isNamedAsInput(first.name) || isNamedAsInput(fileName(run->path));
        return run->modelCount() == 1 &&
               (isInput || (!first.hasCounter() && !first.resumable && first.metrics.empty()));
    };
    if (std::ranges::count_if(trainings, std::not_fn(isLoneModel)) != 1)
        return trainings;
    const RunPtr main = *std::ranges::find_if_not(trainings, isLoneModel);
    std::erase_if(trainings,
                  [&](const RunPtr& run) { return run != main && run->path.starts_with(joinPath(main->path, "")); });
    return trainings;
}

Choice chooseBest(std::span<const RunPtr> runs, const std::string& where) {
    const std::vector<RunPtr> trainings = requireTrainings(runs, where);
    RunPtr run = trainings.size() == 1 ? trainings.front() : bestScoringRun(trainings, where);
    if (!run)
        run = onlyRunWithNamedBest(trainings, where);
    requireNoEnsemble(*run, trainings, where);
    const Best best = findBest(*run);
    if (best.doubt)
        refuse(*best.doubt, where);
    if (best.checkpoint == nullptr)
        explainNoBest(trainings, where);
    Choice choice = acceptBest(run, best);
    for (const RunPtr& other : trainings) {
        if (other != run && other->monitor == run->monitor)
            append(choice.remarks, requireNoneBetterUnread(*other, *choice.checkpoint));
    }
    return choice;
}

Choice chooseResumable(std::span<const RunPtr> runs, const std::string& where, const Context& context) {
    const std::vector<RunPtr> trainings = requireTrainings(runs, where);
    const NetworkCheck network(context);
    std::vector<Queue> queues;
    for (const RunPtr& run : trainings) {
        if (Rows candidates = resumeCandidates(*run); !candidates.empty())
            queues.insert(queues.begin(), {run, std::move(candidates)});
        else
            requireOpened({&run, 1});
    }
    std::vector<std::string> remarks;
    if (queues.size() > 1)
        remarks.push_back(fmt::format("{} runs can resume; this is the one that got furthest", queues.size()));
    while (!queues.empty()) {
        const auto queue = std::ranges::max_element(queues, {}, [](const Queue& q) {
            const Checkpoint& next = *q.candidates.front();
            return std::tuple(next.step, next.epoch, next.nameCounter);
        });
        requireSameUnits(queues, *queue->candidates.front(), where);
        if (const auto doubt = doubtOfLatest(*queue->run, queue->candidates))
            refuse(*doubt, where);
        const Checkpoint* candidate = queue->candidates.front();
        const Verdict verdict = checkCheckpoint(*candidate, context);
        if (verdict.isSound()) {
            append(remarks, requireNoneLaterUnread(*queue->run, *candidate));
            return {queue->run, candidate, remarks};
        }
        network.requireNoFailure();
        remarks.push_back(fmt::format("passed over {}: {}", candidate->path,
                                      verdict.findings.front().describeWithin(candidate->path)));
        queue->candidates.erase(queue->candidates.begin());
        if (queue->candidates.empty())
            queues.erase(queue);
    }
    throw Error(ErrorCode::NotFound, "no checkpoint is both sound and able to resume training", where, {Remedy::Check});
}

Choice chooseToShow(std::span<const RunPtr> runs, const std::string& where, const Context& context) {
    if (auto choice = choiceByName(runs, where, context))
        return std::move(*choice);
    const bool isOneRun = runs.size() == 1 && !runs.front()->checkpoints.empty();
    const RunPtr run = isOneRun ? runs.front() : onlyRun(requireTrainings(runs, where), where);
    const Checkpoint* notable = mostNotableOf(*run);
    if (notable == bestOf(*run))
        return {run, notable, {"showing the run's best checkpoint"}};
    if (notable == latestOf(*run))
        return {run, notable, {"showing the run's newest checkpoint"}};
    return {run, notable, {"showing one checkpoint, since no best or newest is known"}};
}

Choice chooseToUse(std::span<const RunPtr> runs, const std::string& where, const Context& context) {
    if (auto choice = choiceByName(runs, where, context))
        return std::move(*choice);
    return bestOrLatest(onlyRun(requireTrainings(runs, where), where), where);
}

Choice chooseWithin(const RunPtr& run) {
    if (auto choice = onlyCheckpointOf(run, run->path))
        return std::move(*choice);
    return bestOrLatest(requireTrainings({&run, 1}, run->path).front(), run->path);
}

Choice chooseToRead(std::span<const RunPtr> runs, const std::string& where, const Context& context) {
    Choice choice = chooseToUse(runs, where, context);
    if (const std::string& target = choice.checkpoint->linkTarget; !target.empty() && target != where)
        return chooseCheckpoint(target, context);
    if (const std::optional<Checked>& checked = choice.checkpoint->checked; checked && checked->fault)
        choice.remarks.push_back(choice.checkpoint->name + " failed its last check: " + checked->fault->message);
    return choice;
}

Choice chooseCheckpoint(const std::string& path, const Context& context, const RankOptions& options) {
    const ScanResult result = scan(path, allFrameworks(), {options}, context.silent());
    requireListed(result);
    return chooseToRead(result.runs, path, context);
}

} // namespace cairn
