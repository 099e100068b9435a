/// A statistic of each layer across a run's checkpoints.
#pragma once

#include "core/analysis/statistics.h"
#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

enum class Measure : std::uint8_t { Rms, AbsMax, Mean, Std, NonFinite, ZeroShare };

struct LayerSnapshot {
    std::string name;
    std::int64_t elements = 0;
    Statistics statistics;

    bool isFinite() const { return statistics.nan + statistics.inf == 0; }
    /// Over the finite values; absent where there are none.
    std::optional<double> measure(Measure which) const;
};

using Snapshot = std::vector<LayerSnapshot>;

/// The floating-point weights that can be read, in the checkpoint's order. Reads all their bytes.
Snapshot takeSnapshot(const Checkpoint& checkpoint, const Context& context);

/// The whole checkpoints, oldest first and without copies under rolling names.
std::vector<const Checkpoint*> timelineOf(const Run& run);

/// How far a value is from the layer's first, in doublings; for a mean, in that first snapshot's deviations.
double driftOf(const LayerSnapshot& first, const LayerSnapshot& later, Measure which);

} // namespace cairn
