/// One row for each run: its place, its state and what its curves show. docs/leaderboard.md has the rules.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

#include <span>

namespace cairn {

/// A run is in the first of these that applies.
enum class RunState : std::uint8_t { Running, Diverged, Damaged, Empty, Idle };
enum class FindingKind : std::uint8_t { Diverged, Overfit, BestNotSaved, Tie };

std::string_view nameOf(RunState state);
std::string_view nameOf(FindingKind kind);

struct RunFinding {
    FindingKind kind = FindingKind::Diverged;
    std::string message;
};

/// The best score in a run's log, which need not be that of any checkpoint.
struct LoggedBest {
    std::string metric; ///< Its monitor, or else the likeliest score.
    Mode mode = Mode::Min;
    double value = 0;
    Axis counter = Axis::Epoch;
    double position = 0;
};

struct LeaderboardRow {
    RunPtr run;
    std::string name;
    std::size_t rank = 0; ///< From 1, among the runs with its monitor and direction; 0 without a score.
    std::optional<double> score;
    std::optional<LoggedBest> loggedBest;
    std::string best;               ///< The path of its best checkpoint, or "".
    std::optional<Doubt> bestDoubt; ///< Why there is none, where only a guess would give one.
    /// Those of its best checkpoint, or of its latest where it has no best.
    std::map<std::string, double> metrics;
    RunState state = RunState::Idle;
    std::string damage; ///< What is wrong with its checkpoints, or "".
    std::vector<RunFinding> findings;
    std::size_t checkpoints = 0;     ///< A copy counts once.
    std::vector<std::string> copies; ///< The paths of copies that lie in other folders.
    std::uint64_t bytes = 0;         ///< All that its folder holds.
    std::int64_t modifiedNs = 0;
    Properties hyperparameters;
    std::uint64_t spareBytes = 0; ///< What a prune to its best and its newest would free.

    const Property* hyperparameter(std::string_view key) const;
};

/// How much of the differences between the runs' scores one hyperparameter accounts for.
struct Influence {
    std::string name;
    double share = 0; ///< Of the scores' variance, beyond what those before it explain.
    bool isBeyondChance = false;
};

struct Leaderboard {
    std::vector<LeaderboardRow> rows;
    std::vector<std::string> varied; ///< The hyperparameters that differ, in the order of `findVariations`.
    std::size_t runCount = 0;        ///< Before any filter.
    std::vector<std::string> warnings;
    std::vector<Influence> influences; ///< The strongest first.
};

/// Best first, in the groups of `rankRuns`. Progress counts runs.
Leaderboard buildLeaderboard(std::span<const RunPtr> scanned, const Context& context);

/// The same as far as the runs themselves show it, without reading anything. A `metric` ranks them in place of their
/// own. A row in `known`, which is by path, lends what only reading shows.
Leaderboard arrangeLeaderboard(std::span<const RunPtr> scanned, const std::string& metric,
                               const std::map<std::string, LeaderboardRow>& known);
/// Fills in the sizes, hyperparameters, findings and states of rows that have only their runs. Returns warnings.
std::vector<std::string> inspectRuns(std::span<LeaderboardRow> rows, const Context& context);

} // namespace cairn
