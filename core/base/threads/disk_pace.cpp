#include "core/base/threads/disk_pace.h"

#include "core/base/threads/parallel.h"

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace cairn {
namespace {

using Clock = std::chrono::steady_clock;

/// Far more than a call takes that the page cache answers. A read gets a nanosecond more for each byte.
constexpr std::chrono::microseconds slowCall(300);
/// A network file system answers many calls from its cache, so one slow call outweighs several quick ones.
constexpr int weightOfSlowCall = 8;
constexpr int highestScore = 256;

/// Threads may overwrite each other's updates, which an estimate can bear.
std::atomic<int> score = 0;

/// Clang needs libatomic for an atomic optional, and none for an enumeration.
enum class Pace { Measured, Slow, Quick };
std::atomic<Pace> assumed = Pace::Measured;

} // namespace

bool isDiskSlow() {
    const Pace pace = assumed;
    if (pace != Pace::Measured)
        return pace == Pace::Slow;
    return score.load(std::memory_order_relaxed) > weightOfSlowCall;
}

void assumeDiskSlow(std::optional<bool> isSlow) {
    if (isSlow.has_value())
        assumed = *isSlow ? Pace::Slow : Pace::Quick;
    else
        assumed = Pace::Measured;
}

DiskCall::DiskCall(std::uint64_t bytes) : waits_(isDiskSlow()) {
    if (waits_)
        beginWait();
    slowFrom_ = Clock::now() + slowCall + std::chrono::nanoseconds(bytes);
}

DiskCall::~DiskCall() {
    const int failure = errno;
    const int before = score.load(std::memory_order_relaxed);
    const int after = std::clamp(before + (Clock::now() > slowFrom_ ? weightOfSlowCall : -1), 0, highestScore);
    if (after != before)
        score.store(after, std::memory_order_relaxed);
    if (waits_)
        endWait();
    errno = failure;
}

} // namespace cairn
