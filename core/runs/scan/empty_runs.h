/// Runs that left a log or a tracker's record, and no checkpoint.
#pragma once

#include "core/runs/ranking/ranking.h"

#include <span>

namespace cairn {

class Folder;
class Frameworks;
class ScanCache;
struct Tracker;

class EmptyRunFinder {
public:
    EmptyRunFinder(const Frameworks& frameworks, const RankOptions& ranking)
        : frameworks_(frameworks), ranking_(ranking) {}

    /// Goes by names alone. It is called for each folder of a walk.
    void notice(const Folder& folder);
    /// The runs of the logs and records that none of the others has taken. A store that cannot be read is an error.
    std::vector<RunPtr> finish(std::span<const RunPtr> others, ScanCache& cache, std::vector<Error>& errors,
                               const Context& context) const;

private:
    const Frameworks& frameworks_;
    const RankOptions& ranking_;
    std::vector<std::string> logFolders_;
    std::vector<std::pair<const Tracker*, std::string>> stores_;
};

} // namespace cairn
