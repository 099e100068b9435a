#include "core/storage/watch/file_dependencies.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/storage/file_system.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

/// The coarsest clock of any file system. A folder that changes twice within one tick keeps its time.
constexpr std::int64_t clockTickNs = 2 * nanosecondsPerSecond;

} // namespace

DependencyRecorder::DependencyRecorder(FileDependencies& dependencies, Context context)
    : dependencies_(dependencies), context_(std::move(context)) {
    context_.recorder = this;
}

void DependencyRecorder::note(const std::string& path, const FileInfo& info) {
    const std::lock_guard lock(mutex_);
    dependencies_.note(path, info);
}

void noteDependency(const std::string& path, const FileInfo& info, const Context& context) {
    if (context.recorder != nullptr)
        context.recorder->note(path, info);
}

void FileDependencies::note(const std::string& path, const FileInfo& info) {
    paths_.emplace(path, info);
    if (info.type == FileType::Folder && std::abs(nowNs() - info.modifiedNs) < clockTickNs)
        expireAt(info.modifiedNs + clockTickNs);
}

bool FileDependencies::areCurrent(const Context& context) const {
    return nowNs() < expiryNs_ && std::ranges::all_of(paths_, [&](const auto& seen) {
               context.throwIfStopped();
               try {
                   return fileInfo(seen.first, context) == seen.second;
               } catch (const Error&) {
                   return false;
               }
           });
}

} // namespace cairn
