/// What broke in a run, where and since when, by its rows and what checks have left on them. Nothing here reads a file.
#pragma once

#include "core/ops/leaderboard/leaderboard.h"

namespace cairn {

struct Diagnosis {
    RunState kind = RunState::Damaged; ///< Or `Diverged`.
    std::string what;
    std::string checkpoint; ///< The path of the first that is at fault, or "".
    std::string tensor;     ///< Where the fault starts, if that is known.
    std::size_t faulty = 0; ///< How many checkpoints are.
    std::string resumeFrom; ///< The newest that can resume and has no known fault, or "".
    bool isResumeChecked = false;
};

/// What is wrong with its structure, or else what a check has found.
std::optional<Problem> faultOf(const Checkpoint& checkpoint);
bool holdsNan(const Checkpoint& checkpoint);
/// Nothing for a run that needs no attention.
std::optional<Diagnosis> diagnose(const LeaderboardRow& row);
/// The size of its whole checkpoints that no check has read since they last changed.
std::uint64_t uncheckedBytesOf(const Run& run);

} // namespace cairn
