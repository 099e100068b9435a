#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

namespace cairn {

/// Not an `Error`, so that code which tolerates a bad file cannot swallow a cancellation.
class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

struct Progress {
    std::uint64_t done = 0;
    std::uint64_t total = 0; ///< 0 while unknown.
};

/// What every long call takes. `onProgress` may be called from several threads at once.
struct Context {
    std::stop_token stop;
    std::function<void(Progress)> onProgress;

    void throwIfStopped() const {
        if (stop.stop_requested())
            throw Cancelled();
    }
    void report(std::uint64_t done, std::uint64_t total) const {
        if (onProgress)
            onProgress({done, total});
    }
    /// For a step whose own progress would confuse that of the whole.
    Context silent() const { return {stop, {}}; }
};

} // namespace cairn
