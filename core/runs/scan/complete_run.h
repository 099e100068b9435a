/// The last stage of a scan, which looks at a run as a whole.
#pragma once

#include "core/base/context.h"
#include "core/runs/matching/records.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/discover.h"

namespace cairn {

/// What all the runs of one scan are completed with.
struct ScanShares {
    const Frameworks& frameworks;
    const RankOptions& ranking;
    ScanCache& cache;
    NamedLogs namedLogs;
    bool recallsChecks = true;
};

/// Turns a run whose files have each been read into one whose checkpoints are grouped, ordered and ranked. Its rows
/// must be only those that deserve one.
Run completeRun(FoundRun found, const ScanShares& shares, const Context& context);

} // namespace cairn
