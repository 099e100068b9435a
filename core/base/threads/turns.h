/// Letting the items of a parallel loop hand on their results in order.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

namespace cairn {

class Turns {
public:
    /// Runs `make` at once, and `handOn` after that of every smaller index. Once any call has thrown, no later one
    /// hands on.
    void take(std::size_t index, const std::function<void()>& make, const std::function<void()>& handOn);

private:
    bool await(std::size_t index);
    void moveOn(bool hasFailed);

    std::mutex mutex_;
    std::condition_variable moved_;
    std::size_t next_ = 0;
    bool hasFailed_ = false;
};

} // namespace cairn
