/// Making processes take turns.
#pragma once

#include "core/base/context.h"
#include "core/storage/local/posix.h"

namespace cairn {

/// Lets one process at a time do a job, across machines where the file system has locks. The turn ends with the
/// process, however that dies. Its lock file goes with it.
class LockFile {
public:
    /// Waits for whoever has the turn, after one call of `onWait`.
    LockFile(std::string lockPath, const std::function<void()>& onWait, const Context& context);
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;
    ~LockFile();

private:
    std::string path_;
    std::optional<Descriptor> held_;
};

} // namespace cairn
