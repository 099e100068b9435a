#pragma once

#include "core/base/context.h"
#include "core/storage/file_system.h"

#include <limits>
#include <map>

namespace cairn {

/// The files and folders that some work looked at, as they were then. While they stay so, its result holds.
class FileDependencies {
public:
    /// While it lives, whatever this thread opens, lists or asks about is noted. An inner one takes over.
    class Recording {
    public:
        explicit Recording(FileDependencies& dependencies);
        Recording(const Recording&) = delete;
        Recording& operator=(const Recording&) = delete;
        ~Recording();

    private:
        FileDependencies* outer_;
    };

    /// For the functions of `file_system.h`. Does nothing outside a recording.
    static void note(const std::string& path, const FileInfo& info);

    /// For a result that also depends on the time.
    void expireAt(std::int64_t nanoseconds) { expiryNs_ = std::min(expiryNs_, nanoseconds); }
    /// Costs a system call for each path.
    bool areCurrent(const Context& context) const;
    const std::map<std::string, FileInfo>& paths() const { return paths_; }

private:
    std::map<std::string, FileInfo> paths_;
    std::int64_t expiryNs_ = std::numeric_limits<std::int64_t>::max();
};

} // namespace cairn
