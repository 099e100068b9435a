#include "tests/support/read_spy.h"

#include <cerrno>
#include <memory>
#include <mutex>

#include <dirent.h>
#include <unistd.h>

namespace cairn::test {
namespace {

using Observer = std::function<int(const Access&)>;

std::mutex observerMutex;
std::shared_ptr<Observer> currentObserver;

bool isAllowed(const Access& access) {
    std::unique_lock lock(observerMutex);
    const std::shared_ptr<Observer> observer = currentObserver;
    lock.unlock();
    const int failure = observer ? (*observer)(access) : 0;
    errno = failure;
    return failure == 0;
}

} // namespace

ReadSpy::ReadSpy(Observer observer) {
    const std::lock_guard lock(observerMutex);
    currentObserver = std::make_shared<Observer>(std::move(observer));
}

ReadSpy::~ReadSpy() {
    const std::lock_guard lock(observerMutex);
    currentObserver.reset();
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker chooses these names.
extern "C" {
ssize_t __real_pread(int descriptor, void* buffer, std::size_t count, off_t offset);
int __real_open(const char* path, int flags, int mode);
DIR* __real_opendir(const char* path);

ssize_t __wrap_pread(int descriptor, void* buffer, std::size_t count, off_t offset) {
    return isAllowed({{}, count}) ? __real_pread(descriptor, buffer, count, offset) : -1;
}

int __wrap_open(const char* path, int flags, int mode) {
    return isAllowed({path, 0}) ? __real_open(path, flags, mode) : -1;
}

DIR* __wrap_opendir(const char* path) {
    return isAllowed({path, 0}) ? __real_opendir(path) : nullptr;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace cairn::test
