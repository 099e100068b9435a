/// The open runs at one moment, ranked, named and filtered. It is made off the GUI thread, and never changed.
#pragma once

#include "core/engine/engine.h"
#include "core/ops/leaderboard/diagnosis.h"

#include <unordered_map>

namespace cairn {

/// What the user has asked of the list of runs.
struct RunQuery {
    std::string filter;  ///< Words, and conditions such as "lr<1e-3".
    std::string folder;  ///< Only the runs below it, or "".
    std::string metric;  ///< Ranks in place of each run's own, or "".
    std::string sortKey; ///< As in `RunSelection`.

    bool operator==(const RunQuery&) const = default;
};

struct RunEntry {
    LeaderboardRow row;
    std::string label;       ///< Its name, without what all the names start with.
    bool isTraining = false; ///< Not a folder of dumps, exports or copies.
    std::optional<Diagnosis> diagnosis;
    const Checkpoint* best = nullptr;
    const Checkpoint* latest = nullptr;
    const Checkpoint* notable = nullptr;
    std::vector<const Checkpoint*> checkpoints;       ///< Those that the filter leaves.
    std::vector<double> sketch;                       ///< A few dozen values along the curve of its ranking metric.
    std::unordered_map<std::string_view, int> places; ///< In `checkpoints`, by path.

    /// Null where the filter does not leave it.
    const Checkpoint* shownAt(std::string_view checkpointPath) const;
    const Run& run() const { return *row.run; }
    const std::string& path() const { return row.run->path; }
};

struct Standings {
    std::vector<RunEntry> entries;                             ///< By rank, and then what is no training.
    std::vector<const RunEntry*> shown;                        ///< Those that the query leaves, in its order.
    std::map<std::string, std::size_t, std::less<>> positions; ///< In `entries`, by path.
    RunQuery query;
    std::string queryProblem;
    std::string prefix; ///< What all the names start with.
    std::string metric; ///< The one that ranks most runs.
    std::optional<Mode> mode;
    bool hasOtherMonitors = false;
    std::vector<std::string> metrics;  ///< Those of any checkpoint, the most telling first.
    std::vector<std::string> curves;   ///< Those that can be drawn.
    std::vector<std::string> varied;   ///< The hyperparameters that differ, the most influential first.
    std::vector<Influence> influences; ///< Among the runs that are shown.
    bool isInspected = false;          ///< The runs' sizes, hyperparameters and findings have been read.

    Standings() = default;
    Standings(const Standings&) = delete;
    Standings& operator=(const Standings&) = delete;
    ~Standings() = default;

    const RunEntry* find(std::string_view runPath) const;
    /// The trainings that are shown, by rank.
    std::vector<const RunEntry*> trainings() const;
};

using StandingsPtr = std::shared_ptr<const Standings>;

/// `known` has what `request::InspectRuns` gave, by path.
StandingsPtr makeStandings(std::span<const RunPtr> runs, const RunQuery& query,
                           const std::map<std::string, LeaderboardRow>& known, bool isInspected);

} // namespace cairn
