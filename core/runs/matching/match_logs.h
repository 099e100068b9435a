/// Choosing among the logs that may be a run's, and taking their curves and scores.
#pragma once

#include "core/runs/matching/records.h"

namespace cairn {

/// Needs the run's series. Lists each log in `Run::logs` with its proof, or with the reason why there is none. `offset`
/// is the user's. With `replacesOwn`, a log that fits takes the place of the one that the run's framework read.
void matchLogs(Run& run, Records candidates, std::optional<int> offset, bool replacesOwn, const Context& context);

} // namespace cairn
