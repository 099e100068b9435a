#include "core/io/child_process.h"

#include "core/io/path.h"
#include "core/io/posix.h"
#include "core/io/process.h"
#include "core/io/text.h"

#include <fcntl.h>
#include <sys/prctl.h>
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

std::vector<char*> pointersTo(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

/// Between `fork` and `exec`, where nothing may allocate.
[[noreturn]] void become(char* const* words, char* const* variables, int messages, pid_t parent) {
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
    ::close_range(STDERR_FILENO + 1, ~0U, 0);
    if (::getppid() == parent)
        ::execve(words[0], words, variables);
    ::_exit(127);
}

} // namespace

Environment ownEnvironment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const std::string_view text = *entry; contains(text, "="))
            environment.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return environment;
}

std::string environmentValue(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::optional<std::string> findProgram(const std::string& name) {
    const std::string folders = environmentValue("PATH") + ':' + installedPath("bin");
    for (const std::string_view folder : split(folders, ':')) {
        // A relative entry could name the folder that is being browsed.
        if (std::string path = joinPath(folder, name); folder.starts_with('/') && ::access(path.c_str(), X_OK) == 0)
            return path;
    }
    return std::nullopt;
}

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
            become(words.data(), settings.data(), ends[1], parent);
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
        variables.push_back(name + '=' + value);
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
                                        const Task& task) const {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait_for(lock, task.stop, std::chrono::minutes(1),
                             [&] { return state_->id < 0 || isEnough(state_->messages); });
    task.throwIfStopped();
    return state_->messages;
}

} // namespace cairn
