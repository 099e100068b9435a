/// Noticing that file calls wait, as they do on NFS and Lustre.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace cairn {

/// Whether enough of the latest file calls were slow. It only ever changes how work is done, and never its result.
bool isDiskSlow();
/// Fixes that answer, for tests. `std::nullopt` lets it follow the disk again.
void assumeDiskSlow(std::optional<bool> isSlow);

/// Lives for one file call. It times the call, and on a slow disk lets the thread's loop use the core meanwhile. It
/// leaves `errno` as the call set it.
class DiskCall {
public:
    explicit DiskCall(std::uint64_t bytes = 0);
    DiskCall(const DiskCall&) = delete;
    DiskCall& operator=(const DiskCall&) = delete;
    ~DiskCall();

private:
    bool waits_;
    std::chrono::steady_clock::time_point slowFrom_;
};

/// Makes a call as a `DiskCall`, and returns its result.
template <class Call>
auto onDisk(Call call) {
    const DiskCall timed;
    return call();
}

} // namespace cairn
