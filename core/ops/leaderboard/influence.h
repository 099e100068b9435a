/// Which hyperparameters account for the differences between runs' scores. docs/leaderboard.md has the method.
#pragma once

#include "core/ops/leaderboard/leaderboard.h"

namespace cairn {

/// Fewer ranked runs than this show nothing.
constexpr std::size_t fewestRunsForInfluence = 5;

/// One hyperparameter of several runs, laid along an axis.
struct SettingAxis {
    std::vector<double> positions;   ///< For each run. NaN where it lacks the hyperparameter.
    std::vector<std::string> labels; ///< Where the positions number these, and are no quantities.
    bool isLogarithmic = false;      ///< The positions are logarithms to base 10.
};

SettingAxis axisOf(std::span<const LeaderboardRow* const> rows, const std::string& name);
/// The rows that are ranked against the first.
std::vector<const LeaderboardRow*> comparableRows(std::span<const LeaderboardRow> rows);
/// The strongest first. Leaves out names and paths, which differ for every run.
std::vector<Influence> findInfluences(std::span<const LeaderboardRow> rows, std::span<const std::string> varied);

} // namespace cairn
