#include "tests/support/relay.h"

#include "core/base/text.h"
#include "core/storage/local/posix.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

namespace cairn::test {
namespace {

/// How often the threads look whether they should end.
constexpr int glanceMs = 20;

sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}

void sendAtOnce(const Descriptor& socket) {
    const int on = 1;
    ::setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/// Another thread may take the last one first.
bool takeOne(std::atomic<int>& left) {
    if (left <= 0)
        return false;
    return left.fetch_sub(1) > 0;
}

void tally(Relay& relay, std::string_view bytes, bool isRequest) {
    if (!isRequest)
        relay.bytesDown += bytes.size();
    else if (contains(bytes, " HTTP/1.1\r\n"))
        ++relay.requests;
}

} // namespace

Relay::Relay() : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 64) != 0 ||
        ::getsockname(listener_, generic, &size) != 0)
        throw std::runtime_error("the relay cannot listen");
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

Relay::~Relay() {
    thread_ = {};
    ::close(listener_);
}

void Relay::reset() {
    mode = Mode::Pass;
    bytesDown = 0;
    requests = 0;
    cutsLeft = 0;
    after(0, {});
}

void Relay::after(std::uint64_t bytes, std::function<void()> action) {
    const std::lock_guard lock(mutex_);
    untilAction_ = static_cast<std::int64_t>(bytes);
    action_ = std::move(action);
}

void Relay::refuse(std::string text) {
    answer(std::move(text), "403 Forbidden", "");
}

void Relay::answer(std::string text, const std::string& status, const std::string& body) {
    const std::lock_guard lock(mutex_);
    intercepted_ = std::move(text);
    answer_ = "HTTP/1.1 " + status + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

std::string Relay::requestLines() {
    const std::lock_guard lock(mutex_);
    return requestLines_;
}

std::string Relay::intercept(std::string_view request) {
    const std::lock_guard lock(mutex_);
    if (const std::size_t end = request.find(" HTTP/1.1\r\n"); end != std::string_view::npos)
        requestLines_.append(request.substr(0, end)).push_back('\n');
    return !intercepted_.empty() && contains(request, intercepted_) ? answer_ : "";
}

void Relay::count(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    untilAction_ -= static_cast<std::int64_t>(bytes);
    if (action_ && untilAction_ <= 0)
        std::exchange(action_, {})();
}

void Relay::serve(const std::stop_token& stop) {
    std::vector<std::jthread> connections;
    while (!stop.stop_requested()) {
        if (pollfd caller{listener_, POLLIN, 0}; ::poll(&caller, 1, glanceMs) > 0)
            connections.emplace_back(
                [this, stop, client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)] { pump(client, stop); });
    }
}

void Relay::pump(int client, const std::stop_token& stop) {
    const std::array<Descriptor, 2> ends{Descriptor(client),
                                         Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))};
    const sockaddr_in server = loopback(serverPort);
    if (::connect(ends[1].number(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0)
        return;
    sendAtOnce(ends[0]);
    sendAtOnce(ends[1]);
    std::array<char, 65536> piece{};
    while (!stop.stop_requested() && mode != Mode::Cut) {
        std::array<pollfd, 2> ready{{{client, POLLIN, 0}, {ends[1].number(), POLLIN, 0}}};
        ::poll(ready.data(), mode == Mode::Hold ? 0 : ready.size(), glanceMs);
        for (const std::size_t from : {0, 1}) {
            if (ready.at(from).revents == 0)
                continue;
            const ssize_t size = ::recv(ready.at(from).fd, piece.data(), piece.size(), 0);
            if (size <= 0 || (from == 1 && takeOne(cutsLeft)))
                return;
            const std::string own = from == 0 ? intercept({piece.data(), static_cast<std::size_t>(size)}) : "";
            if (!own.empty()) {
                ::send(client, own.data(), own.size(), MSG_NOSIGNAL);
                continue;
            }
            tally(*this, {piece.data(), static_cast<std::size_t>(size)}, from == 0);
            count(size);
            if (::send(ready.at(1 - from).fd, piece.data(), size, MSG_NOSIGNAL) != size)
                return;
        }
    }
}

} // namespace cairn::test
