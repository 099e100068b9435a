/// How much of the machine this process may use.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace cairn {

/// The cores that its affinity, its cgroup's quota and `limitJobs` leave it.
std::size_t workerCount();
/// How many threads one loop may have, and so how many of its file calls can be in flight.
std::size_t mostWorkers();
/// The same where each thread holds only one small file.
std::size_t mostSmallFileWorkers();
/// Bounds all three. 0 lifts the bound. It must not be called while a loop runs.
void limitJobs(std::size_t jobs);
/// What `limitJobs` was given.
std::size_t jobLimit();

/// The tightest quota of a cgroup and of those above it, rounded up to whole cores. `membership` is the text of
/// /proc/self/cgroup, and `mounts` the folder in which the hierarchies lie.
std::optional<std::size_t> coresOfQuota(const std::string& membership, const std::string& mounts);

} // namespace cairn
