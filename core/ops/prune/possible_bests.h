/// The checkpoints that may be the best by a log that could not be matched to them.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// The best under each likely way of matching the log's main score. Empty unless such a log casts doubt on the run.
std::vector<const Checkpoint*> findPossibleBests(const Run& run);

} // namespace cairn
