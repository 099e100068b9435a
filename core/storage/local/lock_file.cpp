#include "core/storage/local/lock_file.h"

#include "core/base/clock.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace cairn {

namespace {

bool lacksLocks(int error) {
    return error == ENOLCK || error == ENOSYS || error == EOPNOTSUPP || error == EINVAL;
}

/// A name in Linux's abstract socket namespace is a lock for one machine, which needs no file system and ends with the
/// process. Nothing listens on it. Returns false only where another process has the name.
bool takeName(const Descriptor& socket, const std::string& lockPath) {
    const FileId folder = fileInfo(parentPath(lockPath), localOnly).id;
    const std::string name = fmt::format("cairn-turn-{}-{}-{}", folder.device, folder.inode, fileName(lockPath));
    sockaddr_un address{AF_UNIX, {}};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return ::bind(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
           errno != EADDRINUSE;
}

} // namespace

LockFile::LockFile(std::string lockPath, const std::function<void()>& onWait, const Context& context)
    : path_(std::move(lockPath)) {
    bool hasWaited = false;
    const auto wait = [&] {
        if (!std::exchange(hasWaited, true) && onWait)
            onWait();
        pause(std::chrono::milliseconds(50), context);
    };
    for (;;) {
        const int file = held_.emplace(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)).number();
        if (file < 0)
            throwSystemError(path_);
        while (::flock(file, LOCK_EX | LOCK_NB) != 0) {
            if (lacksLocks(errno)) {
                held_.emplace(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
                ::unlink(path_.c_str());
                while (!takeName(*held_, path_))
                    wait();
                return;
            }
            if (errno != EWOULDBLOCK && errno != EINTR)
                throwSystemError(path_);
            wait();
        }
        // Whoever had the turn has removed the file that we waited on, and a newcomer may hold another.
        struct stat status {};
        if (::fstat(file, &status) == 0 && toInfo(status).id == fileInfo(path_, localOnly).id)
            return;
    }
}

LockFile::~LockFile() {
    ::unlink(path_.c_str());
}

} // namespace cairn
