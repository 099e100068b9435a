/// Finding the monitor of a run whose checkpoints hold only weights.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// Weights-only checkpoints do not say what was monitored, but a top-k callback leaves just the best k of the log. This
/// takes a metric that explains which files are there. It is a guess where several do, and have different bests.
void inferMonitorFromSurvivors(Run& run);

} // namespace cairn
