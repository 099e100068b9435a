#include "core/base/threads/turns.h"

#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"

namespace cairn {

void Turns::take(std::size_t index, const std::function<void()>& make, const std::function<void()>& handOn) try {
    make();
    if (!await(index))
        return;
    handOn();
    moveOn(false);
} catch (...) {
    moveOn(true);
    throw;
}

bool Turns::await(std::size_t index) {
    const bool lendsCore = isDiskSlow();
    if (lendsCore)
        beginWait();
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return next_ == index || hasFailed_; });
    if (lendsCore)
        endWait();
    return !hasFailed_;
}

void Turns::moveOn(bool hasFailed) {
    const std::lock_guard lock(mutex_);
    hasFailed_ = hasFailed_ || hasFailed;
    ++next_;
    moved_.notify_all();
}

} // namespace cairn
