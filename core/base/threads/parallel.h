/// Loops that run on several threads.
#pragma once

#include "core/base/threads/cores.h"

#include <cstdint>
#include <functional>

namespace cairn {

/// Below this size, one thread for each checkpoint or file beats all threads on one.
constexpr std::uint64_t smallItemBytes = std::uint64_t{16} << 20;

using LoopBody = std::function<void(std::size_t index, std::size_t worker)>;

/// Calls the body for every index below `count`, handing indices out in order. It starts with a thread for each core,
/// and adds more while those wait for a disk. `worker` is below `loopWidth(count)`, is 0 on the calling thread, and is
/// never shared by two running calls. The items of an outer loop share its threads for their own loops. The first
/// exception stops the loop and is rethrown.
void parallelFor(std::size_t count, const LoopBody& body);
std::size_t loopWidth(std::size_t count);

/// The same for items that each hold one small file, of which more can wait at once. `worker` is below
/// `mostSmallFileWorkers()`.
void smallFilesFor(std::size_t count, const LoopBody& body);

/// How many requests may be on their way at once. Each can need a login of its own, of which servers allow few.
constexpr std::size_t overlappedCalls = 16;
/// The same for work that mostly waits for the network, so `worker` is below `overlappedCalls`.
void overlappedFor(std::size_t count, const LoopBody& body);

/// The same two for buckets, which are made for many requests at once.
constexpr std::size_t overlappedBucketCalls = 48;
void overlappedBucketFor(std::size_t count, const LoopBody& body);

/// For work that is little but file calls. It runs in order on this thread, until the disk proves slow.
void overlapWaits(std::size_t count, const std::function<void(std::size_t index)>& body);

/// Between these two calls, the thread has no use for its core.
void beginWait() noexcept;
void endWait() noexcept;

} // namespace cairn
