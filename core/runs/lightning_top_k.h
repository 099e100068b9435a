#pragma once

#include "core/runs/run.h"

namespace cairn {

/// Weights-only checkpoints do not say what was monitored, but a top-k callback leaves just the best k of the log.
/// Where the run's guessed monitor does not explain which files are there, and other metrics do, this takes one of
/// those.
void inferMonitorFromSurvivors(Run& run);

} // namespace cairn
