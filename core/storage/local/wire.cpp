#include "core/storage/local/wire.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t pieceBytes = std::size_t{256} * 1024;
constexpr std::size_t keptMessageBytes = 4096;

void await(int descriptor, short event, const Context& context) {
    constexpr int millisecondsBetweenLooks = 50;
    pollfd wanted{descriptor, event, 0};
    do
        context.throwIfStopped();
    while (::poll(&wanted, 1, context.stop.stop_possible() ? millisecondsBetweenLooks : -1) <= 0);
}

bool mayTryAgain() {
    return errno == EINTR || errno == EAGAIN;
}

/// Between `fork` and `exec`, where nothing may allocate.
[[noreturn]] void execChild(char* const* words, char* const* variables, int data, int errors, bool keepsTerminal) {
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::signal(SIGTERM, SIG_DFL);
    if (keepsTerminal)
        ::signal(SIGINT, SIG_IGN);
    else
        ::setsid();
    ::dup2(data, STDIN_FILENO);
    ::dup2(data, STDOUT_FILENO);
    ::dup2(errors, STDERR_FILENO);
    ::execve(words[0], words, variables);
    ::_exit(127);
}

} // namespace

bool Wire::fill(const Context& context) {
    buffer_.erase(0, std::exchange(taken_, 0));
    const std::size_t before = buffer_.size();
    ssize_t count = -1;
    do {
        await(input_, POLLIN, context);
        buffer_.resize(before + pieceBytes);
        count = ::read(input_, buffer_.data() + before, pieceBytes);
        buffer_.resize(before + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    } while (count < 0 && mayTryAgain());
    return count > 0;
}

std::string Wire::take(std::size_t length) {
    return buffer_.substr(std::exchange(taken_, taken_ + length), length);
}

std::optional<std::string> Wire::read(std::size_t length, const Context& context) {
    while (buffer_.size() - taken_ < length) {
        if (!fill(context))
            return std::nullopt;
    }
    return take(length);
}

std::optional<std::string> Wire::readLine(std::size_t longest, const Context& context) {
    while (buffer_.find('\n', taken_) == std::string::npos) {
        if (buffer_.size() - taken_ >= longest)
            return take(longest);
        if (!fill(context))
            return std::nullopt;
    }
    std::string line = take(buffer_.find('\n', taken_) - taken_);
    ++taken_;
    return line;
}

bool Wire::write(std::string_view bytes, const Context& context) const {
    while (!bytes.empty()) {
        await(output_, POLLOUT, context);
        ssize_t count = ::send(output_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0 && errno == ENOTSOCK)
            count = ::write(output_, bytes.data(), bytes.size());
        if (count < 0 && !mayTryAgain())
            return false;
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return true;
}

/// Unlike a pipe, a socket can be shut while a thread waits on it.
WiredProcess::Pair WiredProcess::makePair() {
    std::array<int, 2> ends{};
    requireSuccess(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "a socket");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

WiredProcess::WiredProcess(std::vector<std::string> command, const Environment& environment, bool keepsTerminal) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment)
        variables.emplace_back(name).append("=").append(value);
    const std::vector<char*> words = pointersTo(command);
    const std::vector<char*> settings = pointersTo(variables);
    const int data = data_.theirs.value().number();
    const int errors = errors_.theirs.value().number();
    id_ = ::fork();
    if (id_ == 0)
        execChild(words.data(), settings.data(), data, errors, keepsTerminal);
    if (id_ < 0)
        throwSystemError(command.front());
    data_.theirs.reset();
    errors_.theirs.reset();
    collector_ = std::jthread([this] { collectMessages(); });
}

WiredProcess::~WiredProcess() {
    hangUp();
    if (!awaitEnd(300ms)) {
        ::kill(id_, SIGTERM);
        std::thread([id = id_] { ::waitpid(id, nullptr, 0); }).detach();
    }
    ::shutdown(errors_.own.number(), SHUT_RDWR);
}

void WiredProcess::collectMessages() {
    std::array<char, keptMessageBytes> piece{};
    for (ssize_t count = 0; (count = ::read(errors_.own.number(), piece.data(), piece.size())) > 0;) {
        messages_.append(piece.data(), static_cast<std::size_t>(count));
        messages_.erase(0, messages_.size() - std::min(messages_.size(), keptMessageBytes));
    }
}

void WiredProcess::hangUp() const {
    ::shutdown(data_.own.number(), SHUT_WR);
}

bool WiredProcess::awaitEnd(std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (id_ > 0 && std::chrono::steady_clock::now() < deadline) {
        if (::waitpid(id_, nullptr, WNOHANG) != 0)
            id_ = -1;
        else
            std::this_thread::sleep_for(2ms);
    }
    return id_ < 0;
}

std::string WiredProcess::lastMessages() {
    awaitEnd(1s);
    // What has been written can still be read, and then the collector ends.
    ::shutdown(errors_.own.number(), SHUT_RD);
    if (collector_.joinable())
        collector_.join();
    return messages_;
}

} // namespace cairn
