/// Keeping the best by a metric that a trainer ranks by beside the run's monitor.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// `whose` says who ranks, as in "the recipe's".
void mentionBestBy(Run& run, const std::string& metric, Mode mode, std::string_view whose);

} // namespace cairn
