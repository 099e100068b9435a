#pragma once

#include "core/runs/run.h"

namespace cairn {

/// The user's choice of how to rank, which overrides each run's own.
struct RankOptions {
    std::string metric;
    std::optional<Mode> mode;
};

/// Losses and errors go down; accuracies and other scores go up.
std::optional<Mode> modeFromName(std::string_view metric);
/// The likeliest measure of quality among a run's metrics, for a run that names none.
std::string likeliestMonitor(const Run& run);
/// Applies the options, then infers a direction where there is none.
void settleRanking(Run& run, const RankOptions& options);

bool isBetter(double score, double than, Mode mode);
/// Oldest first, by the counters in the files. Modification times decide only where a run has no counters.
void sortByAge(Run& run);
/// Among the sound checkpoints with a finite score. The earlier wins a tie. Null where there is none.
const Checkpoint* bestOf(const Run& run);
/// The newest sound checkpoint, or null.
const Checkpoint* latestOf(const Run& run);
/// The best, else the latest, else the last of the damaged. Null for a run without checkpoints.
const Checkpoint* mostNotableOf(const Run& run);
/// Whether the name is one that a trainer keeps overwriting, such as `last.ckpt`.
bool isRollingName(std::string_view name);

/// The whole checkpoints with a finite score, best first. Empty without a direction.
std::vector<const Checkpoint*> rankedBy(const Run& run, const std::string& metric, std::optional<Mode> mode);
/// Whether one is merely the other saved again under a rolling name.
bool isCopyOf(const Checkpoint& rolling, const Checkpoint& other);

} // namespace cairn
