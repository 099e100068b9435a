/// What a job has to mind when some of its files may be far away. On this machine, none of it has any effect.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"

#include <mutex>
#include <optional>
#include <span>

namespace cairn {

/// What has gone wrong on the network during one job.
class NetworkFailures {
public:
    struct Tally {
        std::uint64_t failures = 0;
        std::uint64_t outages = 0; ///< The failures that are not about a single file.
        std::optional<Error> last;
    };

    static void note(const Error& error, const Context& context);
    static Tally tallyOf(const Context& context);

private:
    std::mutex mutex_;
    Tally tally_;
};

/// Much of Cairn carries on past a file that it cannot read. Whoever must not act on such a partial view asks this
/// afterwards. It sees only its own job, so that another job's trouble stops nobody.
class NetworkCheck {
public:
    explicit NetworkCheck(const Context& context) : context_(context), before_(NetworkFailures::tallyOf(context)) {}
    /// Throws the last failure since its making, if there was one.
    void requireNoFailure() const;
    /// The same, but only for one that is not about a single file.
    void requireNoOutage() const;

private:
    Context context_;
    NetworkFailures::Tally before_;
};

/// Adds up what a job is about to fetch, and tells the context.
class FullRead {
public:
    explicit FullRead(const Context& context) : context_(context) {}
    FullRead& add(const std::string& path, std::uint64_t bytes);
    void announce() const;

private:
    const Context& context_;
    std::uint64_t bytes_ = 0;
};

using ParallelLoop = void (*)(std::size_t, const std::function<void(std::size_t index, std::size_t worker)>&);
/// `parallelFor`, or an overlapped loop where reading below one of the paths is mostly waiting.
ParallelLoop loopForReading(std::span<const std::string> paths, const Context& context);

} // namespace cairn
