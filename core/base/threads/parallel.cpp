#include "core/base/threads/parallel.h"

#include "core/base/threads/disk_pace.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace cairn {
namespace {

struct Allowance {
    std::size_t cores;
    std::size_t threads;
};

class Loop;

/// A thread's place in a loop. One that starts an inner loop has a place in both.
struct Seat {
    Loop& loop;
    const Seat* outer;
};

thread_local const Seat* ownSeat = nullptr;

/// No item is begun while all its cores are busy, so a fast disk never sees more threads than cores.
class Loop {
public:
    Loop(std::size_t count, Allowance allowance, const LoopBody& body)
        : count_(count), allowance_(allowance), body_(body), mostThreads_(std::min(count, allowance.threads)) {}

    void run() {
        std::unique_lock lock(mutex_);
        threads_.reserve(mostThreads_);
        for (std::size_t core = 1; core < std::min(allowance_.cores, count_); ++core)
            addThread();
        lock.unlock();
        work(0);
        threads_.clear();
        if (failure_)
            std::rethrow_exception(failure_);
    }

    Allowance shareOfOneItem() const {
        return {std::clamp<std::size_t>(allowance_.cores / count_, 1, workerCount()),
                std::max<std::size_t>(allowance_.threads / count_, 1)};
    }

    void beginWait() {
        const std::lock_guard lock(mutex_);
        if (--busy_ >= allowance_.cores || isOver_ || next_ >= count_)
            return;
        if (resting_ == 0)
            return addThread();
        --resting_;
        ++busy_;
        ++wakings_;
        woken_.notify_one();
    }

    void endWait() { ++busy_; }

private:
    /// The lock is held.
    void addThread() try {
        if (threads_.size() + 1 >= mostThreads_)
            return;
        threads_.emplace_back(&Loop::work, this, threads_.size() + 1);
        ++busy_;
    } catch (const std::exception&) {
        // Under a limit on memory or threads, those that have started do all the work.
        mostThreads_ = 0;
    }

    void awaitCore() {
        if (busy_ <= allowance_.cores)
            return;
        std::unique_lock lock(mutex_);
        if (busy_ <= allowance_.cores || isOver_)
            return;
        --busy_;
        ++resting_;
        woken_.wait(lock, [this] { return wakings_ > 0 || isOver_; });
        wakings_ -= isOver_ ? 0 : 1;
    }

    void work(std::size_t worker) {
        const Seat seat{*this, ownSeat};
        ownSeat = &seat;
        std::exception_ptr failure;
        try {
            for (std::size_t index = next_++; index < count_; index = next_++) {
                body_(index, worker);
                awaitCore();
            }
        } catch (...) {
            next_ = count_;
            failure = std::current_exception();
        }
        ownSeat = seat.outer;
        const std::lock_guard lock(mutex_);
        if (!failure_)
            failure_ = failure;
        isOver_ = true;
        woken_.notify_all();
    }

    const std::size_t count_;
    const Allowance allowance_;
    const LoopBody& body_;
    std::atomic<std::size_t> next_ = 0;
    std::atomic<std::size_t> busy_ = 1; ///< The threads that neither wait for a disk nor rest.
    std::mutex mutex_;
    std::condition_variable woken_;
    std::size_t mostThreads_;
    std::size_t resting_ = 0;
    std::size_t wakings_ = 0;
    bool isOver_ = false; ///< All items have been begun, so no thread is added any more.
    std::exception_ptr failure_;
    std::vector<std::jthread> threads_;
};

Allowance ownAllowance() {
    return ownSeat != nullptr ? ownSeat->loop.shareOfOneItem() : Allowance{workerCount(), mostWorkers()};
}

void runLoop(std::size_t count, Allowance allowance, const LoopBody& body) {
    if (count > 1 && allowance.threads > 1)
        return Loop(count, allowance, body).run();
    for (std::size_t index = 0; index < count; ++index)
        body(index, 0);
}

} // namespace

std::size_t loopWidth(std::size_t count) {
    return std::min(count, ownAllowance().threads);
}

void parallelFor(std::size_t count, const LoopBody& body) {
    runLoop(count, ownAllowance(), body);
}

void smallFilesFor(std::size_t count, const LoopBody& body) {
    runLoop(count, ownSeat != nullptr ? ownAllowance() : Allowance{workerCount(), mostSmallFileWorkers()}, body);
}

void overlappedFor(std::size_t count, const LoopBody& body) {
    const std::size_t threads = std::min(overlappedCalls, ownAllowance().threads);
    runLoop(count, {threads, threads}, body);
}

void overlappedBucketFor(std::size_t count, const LoopBody& body) {
    const std::size_t threads = std::min(overlappedBucketCalls, ownAllowance().threads);
    runLoop(count, {threads, threads}, body);
}

void overlapWaits(std::size_t count, const std::function<void(std::size_t)>& body) {
    std::size_t done = 0;
    for (; done < count && !isDiskSlow(); ++done)
        body(done);
    if (done < count)
        parallelFor(count - done, [&](std::size_t index, std::size_t) { body(done + index); });
}

void beginWait() noexcept {
    for (const Seat* seat = ownSeat; seat != nullptr; seat = seat->outer)
        seat->loop.beginWait();
}

void endWait() noexcept {
    for (const Seat* seat = ownSeat; seat != nullptr; seat = seat->outer)
        seat->loop.endWait();
}

} // namespace cairn
