#include "core/storage/local/work_path.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "core/storage/stamp.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <random>

namespace cairn {
namespace {

constexpr std::string_view lockSuffix = ".lock";
constexpr std::int64_t longestPauseNs = 3600 * nanosecondsPerSecond;

enum class LockState : std::uint8_t { Taken, HeldElsewhere, Unknown };

LockState tryLock(const Descriptor& file, const std::string& path) {
    if (file.number() < 0)
        return LockState::Unknown;
    if (::flock(file.number(), LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? LockState::HeldElsewhere : LockState::Unknown;
    // Whoever held it may have deleted the file in the meantime.
    return entryInfo(path, localOnly) ? LockState::Taken : LockState::HeldElsewhere;
}

/// The name of the lock file that guards a temporary name, or "" for any other name. A lock file guards itself.
std::string lockNameOf(const std::string& name) {
    constexpr std::string_view unpacking = ".cairn-unpacking-";
    constexpr std::size_t checksumDigits = 8;
    if (!name.starts_with(".cairn-"))
        return {};
    if (name.starts_with(".cairn-lock-") || name.ends_with(lockSuffix))
        return name;
    if (name.starts_with(unpacking))
        return ".cairn-lock-" + name.substr(unpacking.size(), checksumDigits);
    if (name.ends_with(".tmp") || name.starts_with(".cairn-saving-"))
        return name + std::string(lockSuffix);
    return {};
}

bool hasBeenLeftAlone(const std::string& path) {
    const std::int64_t limit = nowNs() - longestPauseNs;
    return std::ranges::all_of(Stamp(path, localOnly).entries(),
                               [&](const auto& entry) { return entry.second.file.modifiedNs < limit; });
}

/// In a folder such as /tmp, another user's entries are none of Cairn's business.
bool mayDelete(const std::string& path) {
    struct stat folder {};
    struct stat entry {};
    if (::stat(parentPath(path).c_str(), &folder) != 0 || ::lstat(path.c_str(), &entry) != 0)
        return false;
    return (folder.st_mode & S_ISVTX) == 0 || entry.st_uid == ::geteuid();
}

void clearIfAbandoned(const std::string& lockPath, const std::vector<std::string>& paths) try {
    const Descriptor lock(::open(lockPath.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0));
    const LockState state = tryLock(lock, lockPath);
    const auto isAbandoned = [&](const std::string& path) {
        const bool isKnownDead = state == LockState::Taken && contains(fileName(path), machineMark());
        return mayDelete(path) && (isKnownDead || hasBeenLeftAlone(path));
    };
    if (state == LockState::HeldElsewhere || !std::ranges::all_of(paths, isAbandoned))
        return;
    for (const std::string& path : paths)
        deleteTree(path, localOnly);
    if (mayDelete(lockPath) && (state == LockState::Taken || hasBeenLeftAlone(lockPath)))
        deleteTree(lockPath, localOnly);
} catch (const Error&) {
    // What cannot be cleared must not stop the work that was asked for.
    return;
}

/// Returns how many entries the folder has.
std::size_t sweep(const std::string& folder) try {
    const std::vector<std::string> names = listNames(folder, localOnly);
    std::map<std::string, std::vector<std::string>> pathsByLock;
    for (const std::string& name : names) {
        const std::string lockName = lockNameOf(name);
        if (lockName.empty())
            continue;
        std::vector<std::string>& guarded = pathsByLock[joinPath(folder, lockName)];
        if (name != lockName)
            guarded.push_back(joinPath(folder, name));
    }
    for (const auto& [lockPath, paths] : pathsByLock)
        clearIfAbandoned(lockPath, paths);
    return names.size();
} catch (const Error&) {
    // A folder can allow writing and forbid listing.
    return 0;
}

/// A large folder is swept less often, so that writing many files into one takes linear time.
void sweepIfDue(const std::string& folder) {
    constexpr std::size_t entriesPerWrite = 256;
    static std::mutex mutex;
    static std::map<std::string, std::size_t> writesToSkip;
    std::unique_lock lock(mutex);
    if (const auto found = writesToSkip.find(folder); found != writesToSkip.end()) {
        if (--found->second == 0)
            writesToSkip.erase(found);
        return;
    }
    lock.unlock();
    if (const std::size_t count = sweep(folder) / entriesPerWrite; count > 0) {
        lock.lock();
        writesToSkip[folder] = count;
    }
}

} // namespace

WorkPath::WorkPath(const std::string& folder) {
    constexpr int attempts = 8;
    sweepIfDue(folder);
    for (int attempt = 0; attempt < attempts; ++attempt) {
        if (tryToClaim(folder))
            return;
    }
    throw Error(ErrorCode::Busy, "no temporary file can be locked in it", folder);
}

/// Fails where another process's sweep finds the lock file before it is locked.
bool WorkPath::tryToClaim(const std::string& folder) {
    std::random_device random;
    path_ = joinPath(folder, fmt::format(".cairn{}{:08x}{:08x}.tmp", machineMark(), random(), random()));
    const std::string lockPath = path_ + std::string(lockSuffix);
    lock_.emplace(::open(lockPath.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (lock_->number() < 0)
        throwSystemError(lockPath);
    return tryLock(*lock_, lockPath) != LockState::HeldElsewhere;
}

void WorkPath::remove() {
    if (!lock_)
        return;
    deleteTree(path_, localOnly);
    deleteTree(path_ + std::string(lockSuffix), localOnly);
    lock_.reset();
}

WorkPath::~WorkPath() {
    try {
        remove();
    } catch (const Error&) {
        // The next sweep finds the lock free, and clears up.
        return;
    }
}

void clearAbandonedWork(const std::string& folder) {
    sweep(folder);
}

} // namespace cairn
