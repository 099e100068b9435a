/// Which runs a prune has to leave alone, because something that bears on them could not be read.
#pragma once

#include "core/runs/frameworks.h"
#include "core/storage/unread_paths.h"

namespace cairn {

struct BlindSpots {
    /// What could not be read, and why, for each run that it may hold a score, a pointer or an adapter of.
    std::map<const Run*, std::string> byRun;
    std::vector<std::string> warnings; ///< Of the files and folders outside the root that keep nothing.
};

BlindSpots findBlindSpots(const UnreadPaths& unread, std::span<const RunPtr> runs, const std::string& root,
                          const Frameworks& frameworks, const Context& context);

} // namespace cairn
