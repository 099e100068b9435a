#include "core/storage/local/file_changes.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/storage/ancestors.h"
#include "core/storage/path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>

namespace cairn {
namespace {

std::vector<std::string> namesOrNone(const std::string& folder) {
    try {
        return listNames(folder, localOnly);
    } catch (const Error&) {
        return {};
    }
}

/// The permissions of a link in /proc/PID/fd say how the file was opened.
bool isOpenForWriting(const std::string& link) {
    struct stat status {};
    return ::lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0;
}

} // namespace
NewFile::NewFile(std::string path)
    : path_(std::move(path)), descriptor_(::open(localPath(path_), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor_.number() < 0)
        throwSystemError(path_);
}

void NewFile::write(std::uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::pwrite(descriptor_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            throwSystemError(path_);
        // Lets the disk work while the next pieces are made, so that `sync` has little left to wait for.
        if (count >= 1 << 18)
            ::sync_file_range(descriptor_.number(), static_cast<off_t>(offset), count, SYNC_FILE_RANGE_WRITE);
        offset += static_cast<std::uint64_t>(count);
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

void NewFile::sync() const {
    // This waits on any disk, and syncs that are under way together share their wait.
    beginWait();
    const int failure = ::fsync(descriptor_.number()) == 0 ? 0 : errno;
    endWait();
    if (failure != 0)
        throwSystemError(path_, failure);
}

void writeNewFile(const std::string& path, std::string_view bytes) {
    const NewFile file(path);
    file.write(0, bytes);
    file.sync();
}

void appendToFile(const std::string& path, std::string_view bytes) {
    const Descriptor file(::open(localPath(path), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666));
    while (!bytes.empty()) {
        const ssize_t count = file.number() < 0 ? -1 : ::write(file.number(), bytes.data(), bytes.size());
        if (count <= 0 && errno != EINTR)
            throwSystemError(path);
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
}

void createPrivateFile(const std::string& path) {
    // Closing a file that exists would drop this process's locks on it.
    if (const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        file.number() < 0 && errno != EEXIST)
        throwSystemError(path);
}

void createParents(const std::string& root, const std::string& relative) {
    for (std::size_t slash = relative.find('/'); slash != std::string::npos; slash = relative.find('/', slash + 1)) {
        if (const std::string parent = joinPath(root, relative.substr(0, slash)); !entryInfo(parent, localOnly))
            createFolder(parent, localOnly);
    }
}

void createLink(const std::string& target, const std::string& path) {
    requireSuccess(::symlink(target.c_str(), localPath(path)), path);
}

void createHardLink(const std::string& original, const std::string& path) {
    requireSuccess(::link(original.c_str(), localPath(path)), path);
}

void syncFileSystem(const std::string& folder) {
    requireSuccess(::syncfs(openFolder(folder).number()), folder);
}

bool setModified(const std::string& path, std::int64_t nanoseconds) {
    const std::array<timespec, 2> times{
        {{0, UTIME_OMIT}, {nanoseconds / nanosecondsPerSecond, nanoseconds % nanosecondsPerSecond}}};
    if (::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    if (errno != EPERM)
        throwSystemError(path);
    return false;
}

void copyAccess(const std::string& from, const std::string& to) {
    struct stat status {};
    requireSuccess(::lstat(from.c_str(), &status), from);
    if (::lchown(to.c_str(), status.st_uid, status.st_gid) != 0)
        std::ignore = ::lchown(to.c_str(), static_cast<uid_t>(-1), status.st_gid);
    if (!S_ISLNK(status.st_mode) && ::chmod(to.c_str(), status.st_mode & 0777) != 0 && errno != EPERM)
        throwSystemError(to);
}

FolderLock::FolderLock(const std::string& path) {
    const auto lock = [&](const std::string& folder, int kind) {
        const Descriptor& held = held_.emplace_back(openFolder(folder));
        if (held.number() < 0 && kind == LOCK_EX)
            throwSystemError(path);
        if (::flock(held.number(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            throw Error(ErrorCode::Busy, "another Cairn is changing this folder; try again when it has finished", path);
    };
    lock(path, LOCK_EX);
    for (const std::string& above : foldersAbove(path, localOnly))
        lock(above, LOCK_SH);
}

std::set<std::string> filesBeingWritten(const std::string& folder) {
    const std::string prefix = joinPath(canonicalPath(folder, localOnly), "");
    std::set<std::string> paths;
    for (const std::string& process : namesOrNone("/proc")) {
        if (!isDigit(process[0]))
            continue;
        const std::string descriptors = "/proc/" + process + "/fd/";
        for (const std::string& number : namesOrNone(descriptors)) {
            const std::string link = descriptors + number;
            if (auto target = linkTarget(link); target && target->starts_with(prefix) && isOpenForWriting(link))
                paths.insert(std::move(*target));
        }
    }
    return paths;
}

FileStatus fileStatus(const std::string& path) {
    struct statx status {};
    if (onDisk([&] { return ::statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status); }) != 0)
        return {};
    const auto nanoseconds = [](const statx_timestamp& time) {
        return time.tv_sec * nanosecondsPerSecond + time.tv_nsec;
    };
    const std::int64_t owner = std::int64_t{status.stx_uid} * 31 + status.stx_gid;
    return {nanoseconds(status.stx_ctime), (owner * 31 + status.stx_nlink) * 4099 + status.stx_mode,
            (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds(status.stx_btime) : 0};
}

bool isOwnedByUser(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

bool isWritable(const std::string& folder) {
    return ::access(folder.c_str(), W_OK | X_OK) == 0;
}

std::uint64_t freeBytes(const std::string& folder) {
    struct statvfs status {};
    requireSuccess(::statvfs(folder.c_str(), &status), folder);
    // Some file systems report no size at all.
    return status.f_blocks == 0 ? UINT64_MAX : std::uint64_t{status.f_bavail} * status.f_frsize;
}

} // namespace cairn
