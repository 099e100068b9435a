#include "core/storage/local/pager.h"

#include "core/base/text.h"
#include "core/storage/local/posix.h"
#include "core/storage/local/process.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace cairn {
namespace {

/// What a shell exits with where it cannot run or find a command.
constexpr int cannotRun = 126;
constexpr int cannotFind = 127;

class IgnoredSignal {
public:
    explicit IgnoredSignal(int number) : number_(number) {
        struct sigaction ignore {};
        ignore.sa_handler = SIG_IGN;
        ::sigaction(number_, &ignore, &before_);
    }
    IgnoredSignal(const IgnoredSignal&) = delete;
    IgnoredSignal& operator=(const IgnoredSignal&) = delete;
    ~IgnoredSignal() { ::sigaction(number_, &before_, nullptr); }

private:
    int number_;
    struct sigaction before_ {};
};

std::size_t sizeFrom(const char* variable, std::size_t otherwise) {
    const std::int64_t stated = parseInteger(environmentValue(variable)).value_or(0);
    return stated > 0 ? static_cast<std::size_t>(stated) : otherwise;
}

std::optional<pid_t> start(const std::string& command, int input) {
    // As under git: less shows colours, leaves at once if all fits, and leaves the text on the screen.
    Environment environment = ownEnvironment();
    environment.emplace("LESS", "FRX");
    environment.emplace("LV", "-c");
    // Outside a UTF-8 locale, less would show the bytes of each ellipsis.
    environment.emplace("LESSCHARSET", "utf-8");
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment)
        variables.push_back(fmt::format("{}={}", name, value));
    std::vector<std::string> arguments{"sh", "-c", command};

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    pid_t child = 0;
    const int failure =
        ::posix_spawn(&child, "/bin/sh", &actions, nullptr, pointersTo(arguments).data(), pointersTo(variables).data());
    ::posix_spawn_file_actions_destroy(&actions);
    return failure == 0 ? std::optional(child) : std::nullopt;
}

/// Stops without complaint where the reader has gone.
void feed(const Descriptor& pipe, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = ::write(pipe.number(), text.data(), text.size());
        if (written < 0 && errno != EINTR)
            return;
        text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
}

} // namespace

TerminalSize terminalSize() {
    winsize window{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0)
        window = {};
    return {sizeFrom("COLUMNS", window.ws_col), sizeFrom("LINES", window.ws_row)};
}

std::string pagerCommand() {
    const Environment environment = ownEnvironment();
    for (const char* variable : {"CAIRN_PAGER", "PAGER"}) {
        if (const auto found = environment.find(variable); found != environment.end())
            return trimmed(found->second) == "cat" ? "" : std::string(trimmed(found->second));
    }
    return isOneOf(environmentValue("TERM"), {"", "dumb"}) || !findProgram("less") ? "" : "less";
}

bool showInPager(const std::string& command, std::string_view text, const std::stop_token& stop) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        return false;
    std::optional<Descriptor> writing(std::in_place, ends[1]);
    const std::optional<pid_t> child = start(command, Descriptor(ends[0]).number());
    if (!child)
        return false;
    // Ctrl-C is the pager's own key. Leaving before it does would have it fight the shell for the terminal.
    const IgnoredSignal interrupt(SIGINT);
    const IgnoredSignal brokenPipe(SIGPIPE);
    const std::stop_callback onStop(stop, [&] { ::kill(*child, SIGTERM); });
    feed(*writing, text);
    writing.reset();
    int status = 0;
    while (::waitpid(*child, &status, 0) < 0 && errno == EINTR)
        continue;
    return !WIFEXITED(status) || (WEXITSTATUS(status) != cannotRun && WEXITSTATUS(status) != cannotFind);
}

} // namespace cairn
