#include "tests/support/file_spy.h"

#include "core/base/threads/disk_pace.h"

#include <cerrno>
#include <memory>
#include <mutex>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace cairn::test {
namespace {

using Observer = std::function<int(const Access&)>;

std::mutex observerMutex;
std::shared_ptr<Observer> currentObserver;

thread_local int hidden = 0;

bool isAllowed(const Access& access) {
    if (hidden > 0)
        return true;
    std::unique_lock lock(observerMutex);
    const std::shared_ptr<Observer> observer = currentObserver;
    lock.unlock();
    const int failure = observer ? (*observer)(access) : 0;
    errno = failure;
    return failure == 0;
}

} // namespace

Unobserved::Unobserved() {
    ++hidden;
}

Unobserved::~Unobserved() {
    --hidden;
}

FileSpy::FileSpy(Observer observer) {
    // The calls must not depend on how busy the machine is.
    assumeDiskSlow(false);
    const std::lock_guard lock(observerMutex);
    currentObserver = std::make_shared<Observer>(std::move(observer));
}

FileSpy::~FileSpy() {
    assumeDiskSlow(std::nullopt);
    const std::lock_guard lock(observerMutex);
    currentObserver.reset();
}

// The linker chooses these names, and refuses hidden ones where a shared library makes the same calls.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
ssize_t __real_pread(int descriptor, void* buffer, std::size_t count, off_t offset);
int __real_open(const char* path, int flags, int mode);
DIR* __real_opendir(const char* path);

ssize_t __wrap_pread(int descriptor, void* buffer, std::size_t count, off_t offset) {
    return isAllowed({{}, count}) ? __real_pread(descriptor, buffer, count, offset) : -1;
}

int __wrap_open(const char* path, int flags, int mode) {
    return isAllowed({path, 0, (flags & O_CREAT) != 0 ? "create" : ""}) ? __real_open(path, flags, mode) : -1;
}

ssize_t __real_pwrite(int descriptor, const void* buffer, std::size_t count, off_t offset);
ssize_t __wrap_pwrite(int descriptor, const void* buffer, std::size_t count, off_t offset) {
    return isAllowed({{}, 0, "pwrite"}) ? __real_pwrite(descriptor, buffer, count, offset) : -1;
}

int __real_fsync(int descriptor);
int __wrap_fsync(int descriptor) {
    return isAllowed({{}, 0, "fsync"}) ? __real_fsync(descriptor) : -1;
}

int __real_renameat2(int fromFolder, const char* from, int toFolder, const char* to, unsigned flags);
int __wrap_renameat2(int fromFolder, const char* from, int toFolder, const char* to, unsigned flags) {
    return isAllowed({from, 0, "renameat2"}) ? __real_renameat2(fromFolder, from, toFolder, to, flags) : -1;
}

int __real_mkdir(const char* path, mode_t mode);
int __wrap_mkdir(const char* path, mode_t mode) {
    return isAllowed({path, 0, "mkdir"}) ? __real_mkdir(path, mode) : -1;
}

int __real_rmdir(const char* path);
int __wrap_rmdir(const char* path) {
    return isAllowed({path, 0, "rmdir"}) ? __real_rmdir(path) : -1;
}

int __real_unlink(const char* path);
int __wrap_unlink(const char* path) {
    return isAllowed({path, 0, "unlink"}) ? __real_unlink(path) : -1;
}

int __real_symlink(const char* target, const char* path);
int __wrap_symlink(const char* target, const char* path) {
    return isAllowed({path, 0, "symlink"}) ? __real_symlink(target, path) : -1;
}

int __real_utimensat(int folder, const char* path, const timespec* times, int flags);
int __wrap_utimensat(int folder, const char* path, const timespec* times, int flags) {
    return isAllowed({path, 0, "utimensat"}) ? __real_utimensat(folder, path, times, flags) : -1;
}

DIR* __wrap_opendir(const char* path) {
    return isAllowed({path, 0}) ? __real_opendir(path) : nullptr;
}
}

#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace cairn::test
