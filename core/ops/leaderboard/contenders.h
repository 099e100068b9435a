/// Which of the folders that a scan found are runs in their own right, and what to call them.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

#include <span>

namespace cairn {

struct Contenders {
    std::vector<RunPtr> runs;
    /// For a run, the copies of its checkpoints that lie in folders which are left out.
    std::map<const Run*, std::vector<std::string>> copies;
};

/// Leaves out dumps, data and exports, a lone model inside another run, and folders that hold only copies from other
/// runs.
Contenders findContenders(std::span<const RunPtr> scanned);
/// Without links and copies.
std::size_t countDistinctModels(const Run& run);
/// For each run, its tracker's name for it, or else the part of its path that differs from the others'. That is ""
/// where the path is spelled without a name, as "." is.
std::vector<std::string> nameRuns(std::span<const RunPtr> runs);
/// Takes off the start that all the names share, where it is long enough to matter, and returns it.
std::string takeSharedPrefix(std::vector<std::string>& names);

} // namespace cairn
