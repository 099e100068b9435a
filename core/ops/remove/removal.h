/// Planning to move chosen checkpoints, or whole runs, to the trash.
#pragma once

#include "core/ops/journal/transaction.h"

#include <span>

namespace cairn {

struct RemovedItem {
    std::string path;
    bool isRun = false;
    std::size_t checkpoints = 0;
    std::size_t otherFiles = 0;        ///< Of a run: its logs, its settings and whatever else its folder holds.
    std::vector<std::string> examples; ///< The names of a few of those.
    std::uint64_t bytesFreed = 0;

    /// "4 checkpoints and 3 other files (hparams.yaml, …)"
    std::string describeContents() const;
};

/// What a removal would do, as plain data.
struct Removals {
    std::vector<RemovedItem> items;
    std::vector<std::string> warnings;
    std::string folder; ///< The one on which it can be undone.

    std::uint64_t bytesFreed() const;
    /// "2 runs and 1 checkpoint"
    std::string describeItems() const;
};

struct RemovalPlan : Removals {
    Transaction transaction;
};

/// Writes nothing. Refuses all where one path is pinned, being written, or no checkpoint or run.
RemovalPlan planRemoval(std::span<const std::string> paths, const Context& context);

} // namespace cairn
