/// One-line descriptions, the same in the terminal and the window.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// "val_loss, lower is better (by its name)"; empty without a monitor.
std::string describeRanking(const Run& run);

/// "an optimizer without a model"
std::string_view describe(Holding holding);

/// "lightning, 4 checkpoints, 777.4 kB; ranked by …"
std::string summarize(const Run& run);
/// "4 runs, 17 checkpoints, 455.0 kB", or the summary of the only run.
std::string summarize(std::span<const RunPtr> runs);
/// A run's path below `folder`, without its `labelFillers`.
std::string shortLabel(const Run& run, const std::string& folder);
/// The monitors of the runs, the most widely used first.
std::vector<std::string> monitorsOf(std::span<const RunPtr> runs);
/// Every metric that any checkpoint has, by name.
std::vector<std::string> metricsOf(std::span<const RunPtr> runs);
/// "torch, 194.4 kB, 14,696 parameters, can resume training"
std::string summarize(const Checkpoint& checkpoint);

} // namespace cairn
