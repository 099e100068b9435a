/// The last stage of a scan, which looks at a run as a whole.
#pragma once

#include "core/base/context.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/discover.h"

namespace cairn {

/// Turns a run whose files have each been read into one whose checkpoints are grouped, ordered and ranked. Its rows
/// must be only those that deserve one.
Run completeRun(FoundRun found, const Frameworks& frameworks, const RankOptions& options, const Context& context);

} // namespace cairn
