/// What a plan warns of, though it changes nothing in it.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// What looks odd about a run as it is ranked, though it is known: a direction against the metric's name, or times
/// against the counters.
std::vector<std::string> findOddities(const Run& run);

} // namespace cairn
