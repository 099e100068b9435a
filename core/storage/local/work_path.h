/// Temporary names beside the user's files, and clearing up after processes that died.
#pragma once

#include "core/storage/local/posix.h"
#include "core/storage/local/stop_signals.h"

namespace cairn {

/// A hidden name in a folder, under which this process may make a temporary file or folder. Whatever has the name goes
/// with this object. A lock file beside it tells others that its owner is alive.
class WorkPath {
public:
    /// Also clears what dead processes have left in the folder.
    explicit WorkPath(const std::string& folder);
    WorkPath(const WorkPath&) = delete;
    WorkPath& operator=(const WorkPath&) = delete;
    ~WorkPath();

    const std::string& path() const { return path_; }
    /// Does what the destructor would, but reports a failure.
    void remove();

private:
    bool tryToClaim(const std::string& folder);

    CleanupPending cleanup_;
    std::string path_;
    std::optional<Descriptor> lock_;
};

/// Deletes the temporary files of killed exports, savers and unpackings, and never those whose lock is held. Locks may
/// not reach across machines, so what another machine wrote must also have been left alone for an hour. Never throws.
void clearAbandonedWork(const std::string& folder);

} // namespace cairn
