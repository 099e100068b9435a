#include "core/storage/local/worker_process.h"

#include "core/storage/local/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace cairn {
namespace {

constexpr int millisecondsBetweenStopChecks = 50;

pid_t spawn(std::vector<std::string> command, const Descriptor& socket) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, socket.number(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, socket.number(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    // Its own group keeps Ctrl-C from it, since its end would be blamed on the file.
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    std::vector<std::string> variables;
    if (const std::string libraries = environmentValue("LD_LIBRARY_PATH"); !libraries.empty())
        variables.push_back("LD_LIBRARY_PATH=" + libraries);
    pid_t id = -1;
    const int failure = ::posix_spawn(&id, command.front().c_str(), &actions, &attributes, pointersTo(command).data(),
                                      pointersTo(variables).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (failure != 0)
        throwSystemError(command.front(), failure);
    return id;
}

std::pair<Descriptor, Descriptor> connectedSockets() {
    std::array<int, 2> ends{};
    requireSuccess(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace

WorkerProcess::WorkerProcess(std::vector<std::string> command)
    : WorkerProcess(std::move(command), connectedSockets()) {}

WorkerProcess::WorkerProcess(std::vector<std::string> command, std::pair<Descriptor, Descriptor> ends)
    : socket_(std::move(ends.first)), owner_(::getpid()), id_(spawn(std::move(command), ends.second)) {}

WorkerProcess::~WorkerProcess() {
    if (::getpid() != owner_ || ::waitpid(id_, nullptr, WNOHANG) != 0)
        return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
}

bool WorkerProcess::isReady() const {
    pollfd waiting{socket_.number(), POLLIN, 0};
    return ::getpid() == owner_ && ::poll(&waiting, 1, 0) == 0;
}

void WorkerProcess::send(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return;
        bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
}

bool WorkerProcess::receive(std::span<char> out, const Context& context) const {
    while (!out.empty()) {
        context.throwIfStopped();
        pollfd waiting{socket_.number(), POLLIN, 0};
        if (::poll(&waiting, 1, millisecondsBetweenStopChecks) <= 0)
            continue;
        const ssize_t count = ::recv(socket_.number(), out.data(), out.size(), 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        out = out.subspan(std::max<ssize_t>(count, 0));
    }
    return true;
}

} // namespace cairn
