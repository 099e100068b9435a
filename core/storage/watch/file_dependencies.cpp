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

thread_local FileDependencies* recorded = nullptr;

} // namespace

FileDependencies::Recording::Recording(FileDependencies& dependencies)
    : outer_(std::exchange(recorded, &dependencies)) {}

FileDependencies::Recording::~Recording() {
    recorded = outer_;
}

void FileDependencies::note(const std::string& path, const FileInfo& info) {
    if (recorded == nullptr)
        return;
    recorded->paths_.emplace(path, info);
    if (info.type == FileType::Folder && std::abs(nowNs() - info.modifiedNs) < clockTickNs)
        recorded->expireAt(info.modifiedNs + clockTickNs);
}

bool FileDependencies::areCurrent(const Context& context) const {
    return nowNs() < expiryNs_ && std::ranges::all_of(paths_, [&](const auto& seen) {
               context.throwIfStopped();
               try {
                   return fileInfo(seen.first) == seen.second;
               } catch (const Error&) {
                   return false;
               }
           });
}

} // namespace cairn
