#include "core/io/turn.h"

#include "core/io/clock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cairn {

Turn::Turn(std::string lockPath, const std::function<void()>& onWait, const Task& task) : path_(std::move(lockPath)) {
    for (bool hasWaited = false;;) {
        const int file = held_.emplace(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)).number();
        if (file < 0)
            throwSystemError(path_);
        while (::flock(file, LOCK_EX | LOCK_NB) != 0) {
            if (errno != EWOULDBLOCK && errno != EINTR)
                throwSystemError(path_);
            if (!std::exchange(hasWaited, true) && onWait)
                onWait();
            pause(std::chrono::milliseconds(50), task);
        }
        // Whoever had the turn has removed the file that we waited on, and a newcomer may hold another.
        struct stat status {};
        if (::fstat(file, &status) == 0 && toInfo(status).id == fileInfo(path_).id)
            return;
    }
}

Turn::~Turn() {
    ::unlink(path_.c_str());
}

} // namespace cairn
