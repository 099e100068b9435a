#include "core/storage/local/child_process.h"

#include "core/storage/local/posix.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <thread>

namespace cairn {
namespace {

constexpr std::size_t keptMessageBytes = 4096;

/// `close_range` came with Linux 5.9 and glibc 2.34, and clusters are often older.
void closeFrom(int first) {
#ifdef SYS_close_range
    if (::syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int number = std::min(::getdtablesize(), 65536); number-- > first;)
        ::close(number);
}

/// Between `fork` and `exec`, where nothing may allocate.
[[noreturn]] void execChild(char* const* words, char* const* variables, int messages, pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::signal(SIGTERM, SIG_DFL);
    // Its own session keeps Ctrl-C from it, so that it can still clear up after a stopped job.
    ::setsid();
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(messages, STDERR_FILENO);
    const int nothing = ::openat(AT_FDCWD, "/dev/null", O_RDWR);
    ::dup2(nothing, STDIN_FILENO);
    ::dup2(nothing, STDOUT_FILENO);
    closeFrom(STDERR_FILENO + 1);
    if (::getppid() == parent)
        ::execve(words[0], words, variables);
    ::_exit(127);
}

} // namespace

struct ChildProcess::State {
    std::mutex mutex;
    std::condition_variable_any changed;
    std::optional<pid_t> id; ///< Negative once it has ended.
    std::string messages;

    void update(const std::function<void()>& change) {
        const std::lock_guard lock(mutex);
        change();
        changed.notify_all();
    }

    /// The kernel signals the child when the thread that forked it ends, so that thread stays for as long.
    void supervise(std::vector<std::string> command, std::vector<std::string> variables) {
        const std::vector<char*> words = pointersTo(command);
        const std::vector<char*> settings = pointersTo(variables);
        std::array<int, 2> ends{-1, -1};
        const pid_t parent = ::getpid();
        const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
        if (child == 0)
            execChild(words.data(), settings.data(), ends[1], parent);
        const Descriptor reading(ends[0]);
        ::close(ends[1]);
        update([&] { id = child; });
        std::array<char, 1024> piece{};
        for (ssize_t count = 1; child > 0 && (count > 0 || (count < 0 && errno == EINTR));) {
            count = ::read(reading.number(), piece.data(), piece.size());
            update([&] {
                messages.append(piece.data(), std::max<ssize_t>(count, 0));
                messages.erase(0, messages.size() - std::min(messages.size(), keptMessageBytes));
            });
        }
        update([&] { id = -1; });
        if (child > 0)
            ::waitpid(child, nullptr, 0);
    }
};

ChildProcess::ChildProcess(const std::vector<std::string>& command, const Environment& environment)
    : state_(std::make_shared<State>()) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment)
        variables.push_back(fmt::format("{}={}", name, value));
    std::thread(&State::supervise, state_, command, std::move(variables)).detach();
    std::unique_lock lock(state_->mutex);
    state_->changed.wait(lock, [this] { return state_->id.has_value(); });
}

ChildProcess::~ChildProcess() {
    const std::lock_guard lock(state_->mutex);
    if (const pid_t id = state_->id.value_or(-1); id > 0)
        ::kill(id, SIGTERM);
}

bool ChildProcess::isRunning() const {
    const std::lock_guard lock(state_->mutex);
    return state_->id > 0;
}

std::string ChildProcess::awaitMessages(const std::function<bool(const std::string&)>& isEnough,
                                        const Context& context) const {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait_for(lock, context.stop, std::chrono::minutes(1),
                             [&] { return state_->id < 0 || isEnough(state_->messages); });
    context.throwIfStopped();
    return state_->messages;
}

} // namespace cairn
