/// Stored scores that are the best so far, and not those of one moment.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// A stored `best_acc1` is the best so far, and so a file's own score only where that file set it. This takes it from
/// the other files, and marks it as guessed where an epoch that was not saved may have set it.
void creditRunningBests(Run& run);
/// Adds to the run's `mentions` the checkpoints that a stored `best_epoch` or `is_best` points to.
void mentionStoredBests(Run& run);

} // namespace cairn
