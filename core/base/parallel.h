/// Loops that run on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace cairn {

/// The cores that this process may use.
std::size_t workerCount();

/// Calls `body(index, worker)` for every index below `count`, handing indices out in order. `worker` is below
/// `workerCount()` and is never shared by two running calls. A nested loop runs on its caller's thread. The first
/// exception stops the loop and is rethrown.
void parallelFor(std::size_t count, const std::function<void(std::size_t index, std::size_t worker)>& body);

/// How many requests may be on their way at once.
constexpr std::size_t overlappedCalls = 16;
/// The same for work that mostly waits for the network, so `worker` is below `overlappedCalls`.
void overlappedFor(std::size_t count, const std::function<void(std::size_t index, std::size_t worker)>& body);

} // namespace cairn
