#include "core/ops/leaderboard/diagnosis.h"

#include "core/runs/order.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// With more bad tensors than a check remembers, the NaN has spread.
std::string originIn(const Checkpoint& row) {
    const bool isKnown = row.checked && !row.checked->tensors.empty() &&
                         (row.checked->tensorCount == row.checked->tensors.size() || !holdsNan(row));
    return isKnown ? row.checked->tensors.front() : "";
}

bool needsAttention(const Checkpoint& row) {
    const std::optional<Problem> fault = faultOf(row);
    const bool isAlias = !row.linkTarget.empty() && !row.problem;
    return row.holds == Holding::Model && fault && !isAlias && !fault->mayBeGrowing &&
           fault->status() != Status::Unsupported;
}

void findResume(const Run& run, Diagnosis& diagnosis) {
    std::vector<const Checkpoint*> candidates = resumeCandidates(run);
    const auto isSuspect = [&](const Checkpoint* row) {
        return row->failedCheck() || !std::isfinite(row->score(run.monitor).value_or(0));
    };
    std::erase_if(candidates, isSuspect);
    if (candidates.empty() || doubtOfLatest(run, candidates))
        return;
    diagnosis.resumeFrom = candidates.front()->path;
    diagnosis.isResumeChecked = candidates.front()->checked.has_value();
}

} // namespace

std::optional<Problem> faultOf(const Checkpoint& checkpoint) {
    if (checkpoint.problem || !checkpoint.checked)
        return checkpoint.problem;
    return checkpoint.checked->fault;
}

bool holdsNan(const Checkpoint& checkpoint) {
    const std::optional<Problem> fault = faultOf(checkpoint);
    return fault && fault->kind == ProblemKind::NonFinite;
}

std::optional<Diagnosis> diagnose(const LeaderboardRow& row) {
    const Run& run = *row.run;
    const auto diverged = std::ranges::find(row.findings, FindingKind::Diverged, &RunFinding::kind);
    const auto first = std::ranges::find_if(run.checkpoints, needsAttention);
    if (diverged == row.findings.end() && first == run.checkpoints.end())
        return std::nullopt;
    Diagnosis diagnosis;
    if (first != run.checkpoints.end()) {
        diagnosis.what = faultOf(*first).value_or(Problem()).message;
        diagnosis.checkpoint = first->path;
        diagnosis.tensor = originIn(*first);
        diagnosis.faulty = static_cast<std::size_t>(std::ranges::count_if(run.checkpoints, needsAttention));
    }
    if (diverged != row.findings.end() || holdsNan(*first))
        diagnosis.kind = RunState::Diverged;
    if (diverged != row.findings.end())
        diagnosis.what = diverged->message;
    findResume(run, diagnosis);
    return diagnosis;
}

std::uint64_t uncheckedBytesOf(const Run& run) {
    std::uint64_t bytes = 0;
    for (const Checkpoint& row : run.checkpoints)
        bytes += row.status() == Status::Ok && !row.checked ? row.bytes : 0;
    return bytes;
}

} // namespace cairn
