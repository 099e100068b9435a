#include "core/base/threads/cores.h"

#include "core/base/text.h"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include <sched.h>
#include <sys/resource.h>

namespace cairn {
namespace {

constexpr std::size_t mostCallsInFlight = 64;
constexpr std::size_t descriptorsPerWorker = 16;

std::atomic<std::size_t> askedJobs = 0;

std::string textOf(const std::string& path) {
    std::string text;
    std::ifstream file(path);
    std::getline(file, text, '\0');
    return text;
}

/// Of "QUOTA PERIOD", where a quota that is no positive number means none.
std::optional<std::size_t> coresOf(std::string_view quota) {
    const std::size_t gap = std::min(quota.find_first_of(" \n"), quota.size());
    const std::int64_t time = parseInteger(quota.substr(0, gap)).value_or(0);
    const std::int64_t period = parseInteger(trimmed(quota.substr(gap))).value_or(0);
    if (time <= 0 || period <= 0)
        return std::nullopt;
    return static_cast<std::size_t>((time - 1) / period + 1);
}

std::size_t coresOfMachine() {
    // A cluster job is confined to some of a node's cores, which hardware_concurrency may not notice.
    cpu_set_t allowed;
    const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                  ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                  : std::max<std::size_t>(1, std::thread::hardware_concurrency());
    return std::min(cores, coresOfQuota(textOf("/proc/self/cgroup"), "/sys/fs/cgroup").value_or(cores));
}

std::size_t withinJobs(std::size_t count) {
    return askedJobs == 0 ? count : std::min<std::size_t>(count, askedJobs);
}

} // namespace

std::optional<std::size_t> coresOfQuota(const std::string& membership, const std::string& mounts) {
    std::optional<std::size_t> fewest;
    for (const std::string_view line : split(membership, '\n')) {
        const std::vector<std::string_view> fields = split(line, ':');
        const bool isUnified = line.starts_with("0::");
        if (!isUnified && (fields.size() < 3 || std::ranges::count(split(fields[1], ','), "cpu") == 0))
            continue;
        const std::string root = isUnified ? mounts : mounts + "/cpu";
        // In a container, the root of what is mounted is the container's own group.
        for (std::string group = std::string(line.substr(line.find(':', line.find(':') + 1) + 1)) + '/';
             contains(group, "/");) {
            group.resize(group.rfind('/'));
            const std::string folder = root + group;
            const auto cores =
                coresOf(isUnified ? textOf(folder + "/cpu.max")
                                  : textOf(folder + "/cpu.cfs_quota_us") + textOf(folder + "/cpu.cfs_period_us"));
            if (cores && (!fewest || *cores < *fewest))
                fewest = cores;
        }
    }
    return fewest;
}

std::size_t workerCount() {
    static const std::size_t cores = coresOfMachine();
    return withinJobs(cores);
}

std::size_t mostWorkers() {
    static const std::size_t calls = [] {
        rlimit files{RLIM_INFINITY, RLIM_INFINITY};
        ::getrlimit(RLIMIT_NOFILE, &files);
        return std::min<std::size_t>(mostCallsInFlight, files.rlim_cur / descriptorsPerWorker);
    }();
    return std::max(withinJobs(calls), workerCount());
}

std::size_t mostSmallFileWorkers() {
    return withinJobs(2 * mostWorkers());
}

void limitJobs(std::size_t jobs) {
    askedJobs = jobs;
}

std::size_t jobLimit() {
    return askedJobs;
}

} // namespace cairn
