#include "core/ops/choose.h"

#include "core/io/error.h"
#include "core/io/remote/failures.h"
#include "core/ops/check.h"
#include "core/runs/details.h"
#include "core/runs/ranking.h"
#include "core/runs/read_checkpoint.h"
#include "core/runs/scan.h"
#include "core/runs/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

void requireCheckpoints(std::span<const RunPtr> runs, const std::string& where) {
    if (std::ranges::all_of(runs, [](const RunPtr& run) { return run->checkpoints.empty(); }))
        throw Error(ErrorCode::NotFound, "no checkpoints were found there", where);
}

[[noreturn]] void explainNoBest(std::span<const RunPtr> runs, const std::string& where) {
    std::set<std::string> available;
    for (const RunPtr& run : runs) {
        for (const std::string& name : run->metricNames()) {
            if (name == run->monitor && !run->mode)
                throw Error(ErrorCode::Usage,
                            "whether a lower or higher " + name +
                                " is better is unknown; pass --mode min or --mode max",
                            where);
            available.insert(name);
        }
    }
    const std::string advice = available.empty() ? "--latest gives the newest"
                                                 : fmt::format("choose --metric from {}", fmt::join(available, ", "));
    throw Error(ErrorCode::Usage, "no sound checkpoint has a score to rank by; " + advice, where);
}

} // namespace

void requireFetched(std::span<const RunPtr> runs) {
    for (const RunPtr& run : runs) {
        for (const Checkpoint& checkpoint : run->checkpoints) {
            if (checkpoint.problem && checkpoint.problem->kind == ProblemKind::Unreadable && isRemote(checkpoint.path))
                throw Error(ErrorCode::Io, checkpoint.problem->message, checkpoint.path);
        }
    }
}

Choice chooseBest(std::span<const RunPtr> runs, const std::string& where) {
    requireCheckpoints(runs, where);
    requireFetched(runs);
    Choice choice;
    std::set<std::string> monitors;
    std::set<std::optional<Mode>> modes;
    double bestScore = 0;
    for (const RunPtr& run : runs) {
        const Checkpoint* best = bestOf(*run);
        if (best == nullptr)
            continue;
        monitors.insert(run->monitor);
        modes.insert(run->mode);
        const double score = best->score(run->monitor).value_or(0);
        if (choice.checkpoint == nullptr || isBetter(score, bestScore, run->mode.value_or(Mode::Min))) {
            choice = {run, best, {}};
            bestScore = score;
        }
    }
    if (choice.checkpoint == nullptr)
        explainNoBest(runs, where);
    if (monitors.size() > 1)
        throw Error(
            ErrorCode::Usage,
            fmt::format("its runs monitor different metrics ({}); choose one with --metric", fmt::join(monitors, ", ")),
            where);
    if (modes.size() > 1)
        throw Error(ErrorCode::Usage,
                    "its runs rank " + choice.run->monitor + " in opposite directions; choose one with --mode", where);
    if (choice.run->modeSource != ModeSource::Stated && choice.run->modeSource != ModeSource::Option)
        choice.remarks.push_back("ranked by " + describeRanking(*choice.run));
    return choice;
}

Choice chooseResumable(std::span<const RunPtr> runs, const std::string& where, const Task& task) {
    requireCheckpoints(runs, where);
    requireFetched(runs);
    const NetworkWitness witness;
    struct Queue {
        RunPtr run;
        std::vector<const Checkpoint*> candidates; ///< The next to try is at the back.
    };
    std::vector<Queue> queues;
    for (const RunPtr& run : runs) {
        const auto candidates = resumeCandidates(*run);
        if (!candidates.empty())
            queues.insert(queues.begin(), {run, {candidates.rbegin(), candidates.rend()}});
    }
    std::vector<std::string> remarks;
    if (queues.size() > 1)
        remarks.push_back(fmt::format("{} runs can resume; this is the one that got furthest", queues.size()));
    while (!queues.empty()) {
        const auto queue = std::ranges::max_element(queues, {}, [](const Queue& q) {
            return std::pair(q.candidates.back()->step, q.candidates.back()->epoch);
        });
        const Checkpoint* candidate = queue->candidates.back();
        const Verdict verdict = checkCheckpoint(*candidate, task);
        if (verdict.isSound())
            return {queue->run, candidate, remarks};
        if (isRemote(candidate->path))
            witness.requireNoFailure();
        remarks.push_back(fmt::format("passed over {}: {}", candidate->path,
                                      verdict.findings.front().describeWithin(candidate->path)));
        queue->candidates.pop_back();
        if (queue->candidates.empty())
            queues.erase(queue);
    }
    throw Error(ErrorCode::NotFound, "no checkpoint is both sound and able to resume training; `cairn check` shows why",
                where);
}

Choice chooseToShow(std::span<const RunPtr> runs, const std::string& where) {
    if (runs.size() == 1 && runs.front()->checkpoints.empty() && runs.front()->dumps.size() == 1) {
        const auto run = std::make_shared<Run>(*runs.front());
        Checkpoint& dump = run->checkpoints.emplace_back(asCheckpoint(run->dumps.front()));
        readCheckpoint(dump, {});
        return {run, &dump, {}};
    }
    requireCheckpoints(runs, where);
    if (runs.size() > 1)
        throw Error(ErrorCode::Usage,
                    fmt::format("it holds {} runs; name one of those that `cairn ls` lists", runs.size()), where);
    const RunPtr& run = runs.front();
    if (run->checkpoints.size() == 1)
        return {run, &run->checkpoints.front(), {}};
    requireFetched(runs);
    const Checkpoint* notable = mostNotableOf(*run);
    return {run,
            notable,
            {notable == bestOf(*run) ? "showing the run's best checkpoint" : "showing the run's newest checkpoint"}};
}

Choice chooseToRead(std::span<const RunPtr> runs, const std::string& where, const Task& task) {
    Choice choice = chooseToShow(runs, where);
    if (const std::string& target = choice.checkpoint->linkTarget; !target.empty() && target != where)
        return chooseCheckpoint(target, task);
    for (std::string& remark : choice.remarks)
        remark = "taking" + remark.substr(remark.find(' ')) + ", " + choice.checkpoint->name;
    return choice;
}

Choice chooseCheckpoint(const std::string& path, const Task& task) {
    return chooseToRead(scan(path, {}, task.silent()).runs, path, task);
}

} // namespace cairn
