/// Finding the metric that ranks a run whose records name none.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// A training loss counts as a guess.
void adoptMonitor(Run& run, const std::string& metric);
/// Takes the likeliest measure of quality among the run's metrics, if there is one. It counts as a guess where another
/// is as likely, and has another best.
void adoptLikeliestMonitor(Run& run);
/// The curve that would rank a run, for one whose checkpoints have no scores. Empty where none is a score.
std::string likeliestMetricOf(const History& history);
/// A loop that validates only now and then stores a 0 or a -1 for the epochs between. This takes those away.
void dropPlaceholderScores(Run& run);

} // namespace cairn
