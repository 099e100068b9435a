/// Which metric ranks a run, in which direction, and which checkpoint is then the best.
#pragma once

#include "core/runs/naming/file_words.h"
#include "core/runs/order.h"
#include "core/runs/run.h"

namespace cairn {

/// What the user says of how to read and rank runs, which overrides what each run says.
struct RankOptions {
    std::string metric;
    std::optional<Mode> mode;
    std::vector<NamePattern> patterns;
    std::string log;              ///< The file or folder that holds the scores, in place of those that would be found.
    std::optional<int> logOffset; ///< What to add to a checkpoint's counter to get its row in a log.
};

/// Applies the options, then finds a direction where there is none.
void settleRanking(Run& run, const RankOptions& options);
/// Throws where the options name a metric that no checkpoint has, or a pattern that fits no name.
void requireOptionsFit(std::span<const RunPtr> runs, const RankOptions& options);
/// By the run's records, or else by the metric's name.
std::optional<Mode> directionOf(const Run& run, const std::string& metric);

/// A graph beside other checkpoints is an export of one, so graphs stay only where there is nothing else.
void dropExportedGraphs(std::vector<const Checkpoint*>& rows);

bool isBetter(double score, double than, Mode mode);
/// The whole models with a finite score that no check has faulted, best first. The earlier wins a tie. Empty without a
/// direction.
std::vector<const Checkpoint*> rankedBy(const Run& run, const std::string& metric, std::optional<Mode> mode);

/// Why the run's scores must not decide what is removed. Nothing where they may, or where there are none.
std::optional<Doubt> doubtOfRanking(const Run& run);
/// Why the checkpoint's score may not be its own.
std::optional<Doubt> doubtOfScore(const Run& run, const Checkpoint& checkpoint);

struct Best {
    const Checkpoint* checkpoint = nullptr;
    bool isByName = false;      ///< A name or a pointer calls it the best, and no score says more.
    std::optional<Doubt> doubt; ///< Why there is none, where only a guess would give one.
};

/// Goes by the scores alone. A training loss will do, where the run has nothing else.
Best findBestScore(const Run& run);
Best findBest(const Run& run);
/// Null where there is none, or only a guess.
const Checkpoint* bestOf(const Run& run);
/// For showing: the best, else the latest, else any. Null for a run without rows.
const Checkpoint* mostNotableOf(const Run& run);

} // namespace cairn
