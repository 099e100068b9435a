/// The text of the filter field, as it applies to runs and their checkpoints.
#pragma once

#include "core/engine/engine.h"

namespace cairn {

class RunFilter {
public:
    RunFilter() = default;
    /// A word such as "lr<1e-3" is a condition where the runs have that key. One that is half typed is left out. Throws
    /// where an ordering names no key.
    RunFilter(std::string_view text, const Leaderboard& board);

    /// Each word has to be in the run's name, state or hyperparameters, or else in the name of a checkpoint. Lists the
    /// checkpoints that fit.
    bool admits(const LeaderboardRow& row, std::vector<const Checkpoint*>& checkpoints) const;

private:
    std::vector<Condition> conditions_;
    std::vector<std::string> words_;
};

} // namespace cairn
