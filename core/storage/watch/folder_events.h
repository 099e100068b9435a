/// Waking up when a folder changes.
#pragma once

#include "core/base/context.h"
#include "core/storage/local/posix.h"

#include <chrono>

namespace cairn {

/// Word from the kernel that something in a folder changed. It is only a hint: network file systems say nothing of
/// other machines' writes, and the kernel limits how many folders are watched.
class FolderEvents {
public:
    FolderEvents();

    void watch(const std::string& folder);
    /// Returns at the first event since the last call, or after the time.
    void wait(std::chrono::milliseconds longest, const Context& context);

private:
    Descriptor events_;
    Descriptor interruption_;
};

} // namespace cairn
