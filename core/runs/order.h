/// Which of a run's checkpoints came first, which are one save under two names, and which is the latest.
#pragma once

#include "core/runs/run.h"

#include <span>
#include <tuple>

namespace cairn {

using Moment = std::tuple<std::int64_t, double, double, std::int64_t>;
/// Rises from save to save within a series.
Moment momentOf(const Checkpoint& checkpoint, const Run& run);
/// Whether both have counters, and those are the same.
bool isSameMoment(const Checkpoint& a, const Checkpoint& b);
/// Whether two checkpoints hold the same weights, as `last.ckpt` and a numbered one often do.
bool isCopyOf(const Checkpoint& a, const Checkpoint& b);

/// Oldest first, by the counters in the files and names. Those without any are put in a guessed order.
void sortByAge(Run& run);

/// The whole models, the likeliest to be the latest first. The one that a pointer names leads.
std::vector<const Checkpoint*> latestFirst(const Run& run);
/// Those of them that can resume training.
std::vector<const Checkpoint*> resumeCandidates(const Run& run);
/// Why the first of these, which are in the order above, cannot be called the latest of them. Nothing where it can.
std::optional<Doubt> doubtOfLatest(const Run& run, std::span<const Checkpoint* const> candidates);
/// The latest whole model. Null where there is none, or only a guess.
const Checkpoint* latestOf(const Run& run);

} // namespace cairn
