#include "core/ops/choose/unread.h"

#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

bool isUnusableModel(const Checkpoint& row) {
    return row.holds == Holding::Model && row.problem && row.linkTarget.empty();
}

/// The checkpoint itself may be in perfect order, for someone who can get at it. One that was read and found damaged is
/// simply not the best.
bool isOutOfReach(const Checkpoint& row) {
    const ProblemKind kind = row.problem->kind;
    return kind == ProblemKind::Unreadable || kind == ProblemKind::Placeholder || kind == ProblemKind::Unsupported ||
           kind == ProblemKind::DanglingLink;
}

/// Without a score or a counter, only its name says whether it is of the same training.
bool mayBeRival(const Checkpoint& row, const Checkpoint& chosen) {
    return row.nameShape == chosen.nameShape ||
           (row.problem->kind == ProblemKind::Unreadable && row.expectation == Expectation::Certain);
}

bool isCalledBest(const Run& run, const Checkpoint& row) {
    return isNamedBest(row.name) || std::ranges::any_of(run.mentions, [&](const Mention& mention) {
               return mention.role == MentionRole::Best && mention.path == row.path;
           });
}

[[noreturn]] void refuse(const Checkpoint& row, std::string_view standing, const Checkpoint& chosen) {
    throw Error(ErrorCode::Io,
                fmt::format("{}, but cannot be read: {}. Of the others, it would be {}", standing, row.problem->message,
                            chosen.path),
                row.path);
}

std::string passedOver(const Checkpoint& row) {
    return fmt::format("passed over {}: {}", row.path, row.problem->message);
}

} // namespace

void requireListed(const ScanResult& result) {
    for (const Error& error : result.errors) {
        const std::string_view name = fileName(error.path());
        if (name != "lost+found" && !name.starts_with('.'))
            throw Error(error.code(), error.cause() + ", so what it holds cannot be compared", error.path());
    }
}

std::vector<std::string> requireNoneBetterUnread(const Run& run, const Checkpoint& chosen) {
    std::vector<std::string> remarks;
    const auto chosenScore = chosen.score(run.monitor);
    for (const Checkpoint& row : run.checkpoints) {
        if (!isUnusableModel(row))
            continue;
        const auto score = row.score(run.monitor);
        const bool canCompare = score && chosenScore && run.mode;
        const bool scoresBetter = canCompare && isBetter(*score, *chosenScore, *run.mode);
        // Without scores, nothing says which is the runner-up.
        const bool isOnlyBest = !canCompare && isCalledBest(run, row) && !isCalledBest(run, chosen) &&
                                (!chosenScore || (isOutOfReach(row) && !run.isMonitorChosen));
        if (isOnlyBest || (scoresBetter && isOutOfReach(row)))
            refuse(row, "it is the best", chosen);
        if (!canCompare && isOutOfReach(row) && mayBeRival(row, chosen))
            refuse(row, "it may be the best", chosen);
        if (scoresBetter || (!canCompare && row.status() != Status::Unsupported))
            remarks.push_back(passedOver(row));
    }
    return remarks;
}

std::vector<std::string> requireNoneLaterUnread(const Run& run, const Checkpoint& chosen) {
    std::vector<std::string> remarks;
    for (const Checkpoint& row : run.checkpoints) {
        if (!isUnusableModel(row) || row.status() == Status::Unsupported)
            continue;
        // A file that was not opened has only the counter in its name.
        const bool isEarlier = row.nameShape == chosen.nameShape && row.nameCounter && chosen.nameCounter
                                   ? row.nameCounter < chosen.nameCounter
                                   : row.hasCounter() && momentOf(row, run) < momentOf(chosen, run);
        if (!isEarlier && isOutOfReach(row) && mayBeRival(row, chosen))
            refuse(row, "it may be the latest", chosen);
        if (!isEarlier)
            remarks.push_back(passedOver(row));
    }
    return remarks;
}

} // namespace cairn
