#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include <sched.h>

namespace cairn {
namespace {

void runOnThreads(std::size_t threadCount, std::size_t count,
                  const std::function<void(std::size_t, std::size_t)>& body) {
    thread_local bool insideLoop = false;
    const std::size_t workers = std::min(count, threadCount);
    if (insideLoop || workers <= 1) {
        for (std::size_t index = 0; index < count; ++index)
            body(index, 0);
        return;
    }

    std::atomic<std::size_t> next = 0;
    std::mutex failureMutex;
    std::exception_ptr failure;
    const auto work = [&](std::size_t worker) {
        insideLoop = true;
        try {
            for (std::size_t index = next++; index < count; index = next++)
                body(index, worker);
        } catch (...) {
            next = count;
            const std::lock_guard lock(failureMutex);
            if (!failure)
                failure = std::current_exception();
        }
        insideLoop = false;
    };
    {
        std::vector<std::jthread> threads;
        for (std::size_t worker = 1; worker < workers; ++worker) {
            try {
                threads.emplace_back(work, worker);
            } catch (const std::system_error&) {
                // Under a limit on memory or threads, those that have started do all the work.
                break;
            }
        }
        work(0);
    }
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace

std::size_t workerCount() {
    // A cluster job is confined to some of a node's cores, which hardware_concurrency may not notice.
    static const std::size_t count = [] {
        cpu_set_t allowed;
        if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
            return static_cast<std::size_t>(CPU_COUNT(&allowed));
        return std::max<std::size_t>(1, std::thread::hardware_concurrency());
    }();
    return count;
}

void parallelFor(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
    runOnThreads(workerCount(), count, body);
}

void overlappedFor(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
    runOnThreads(overlappedCalls, count, body);
}

} // namespace cairn
