#pragma once

#include "core/io/task.h"
#include "core/runs/discover.h"
#include "core/runs/ranking.h"

namespace cairn {

/// Turns a run whose files have each been read into one whose checkpoints are grouped, ordered and ranked. Its rows
/// must be only those that deserve one.
Run completeRun(FoundRun found, const RankOptions& options, const Task& task);

} // namespace cairn
