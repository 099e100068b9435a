#include "core/base/clock.h"

#include <condition_variable>

namespace cairn {

std::int64_t nowNs() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void pause(std::chrono::milliseconds duration, const Context& context) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, context.stop, duration, [] { return false; });
    context.throwIfStopped();
}

} // namespace cairn
