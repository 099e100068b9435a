#include "core/storage/unread_paths.h"

namespace cairn {

void UnreadPaths::note(const std::string& path, const Error& error) {
    if (error.code() != ErrorCode::Denied && error.code() != ErrorCode::Io)
        return;
    const std::lock_guard lock(mutex_);
    errors_.try_emplace(path, error);
}

std::map<std::string, Error> UnreadPaths::all() const {
    const std::lock_guard lock(mutex_);
    return errors_;
}

} // namespace cairn
