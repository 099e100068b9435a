/// Finding out whether anything that a result was made from has changed.
#pragma once

#include "core/base/context.h"
#include "core/storage/file_system.h"

#include <limits>
#include <map>
#include <mutex>

namespace cairn {

/// The files and folders that some work looked at, as they were then. While they stay so, its result holds.
class FileDependencies {
public:
    void note(const std::string& path, const FileInfo& info);
    /// For a result that also depends on the time.
    void expireAt(std::int64_t nanoseconds) { expiryNs_ = std::min(expiryNs_, nanoseconds); }
    /// Costs a system call for each path.
    bool areCurrent(const Context& context) const;
    const std::map<std::string, FileInfo>& paths() const { return paths_; }

private:
    std::map<std::string, FileInfo> paths_;
    std::int64_t expiryNs_ = std::numeric_limits<std::int64_t>::max();
};

/// Notes whatever is opened, listed or asked about under its `context`, on any thread. It must outlive that context's
/// copies. One that is made from another's context takes over from it.
class DependencyRecorder {
public:
    DependencyRecorder(FileDependencies& dependencies, Context context);
    DependencyRecorder(const DependencyRecorder&) = delete;
    DependencyRecorder& operator=(const DependencyRecorder&) = delete;
    ~DependencyRecorder() = default;

    const Context& context() const { return context_; }
    void note(const std::string& path, const FileInfo& info);

private:
    std::mutex mutex_;
    FileDependencies& dependencies_;
    Context context_;
};

/// For file systems to call. It does nothing where the context has no recorder.
void noteDependency(const std::string& path, const FileInfo& info, const Context& context);

} // namespace cairn
