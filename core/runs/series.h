/// Telling apart the models that one folder holds.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// One folder can hold several models: a generator and a discriminator, folds, an ensemble, or two trainings. This
/// sets each checkpoint's `series` and `basis`, so that no rule lets one model stand in for another.
///
/// Checkpoints share a series where their weights have the same names and shapes, and their names differ only in
/// counters and scores. An unlabelled number has to prove that it is one of those.
void assignSeries(Run& run);

} // namespace cairn
