/// Which checkpoints of one run stay, and why. Nothing here touches the disk.
#pragma once

#include "core/ops/prune/prune_plan.h"

namespace cairn {

/// What the disk says of a run. Indices are into its checkpoints.
struct RunFacts {
    /// The protections that come from the files themselves, such as a link to one.
    std::vector<std::vector<Reason>> protections;
    /// Reads a checkpoint in full. Gives what is wrong with it, or "".
    std::function<std::string(std::size_t index)> damageOf;
    std::int64_t nowNs = 0;
};

/// Every action is `Keep` or `Remove`. Where anything is to go, every whole model that a rule or protection keeps has
/// been read in full.
RunPlan retain(const Run& run, const PruneRules& rules, const RunFacts& facts);
/// What would go if only the best and the newest stayed, as far as the run's rows show.
std::uint64_t spareBytesOf(const Run& run);

} // namespace cairn
