#include "core/storage/rclone/loopback.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/local/posix.h"

#include <fmt/format.h>

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace cairn {
namespace {

[[noreturn]] void throwBroken() {
    throw Error(ErrorCode::Io, "the connection broke off");
}

void awaitBytes(int socket, std::chrono::seconds patience) {
    pollfd wanted{socket, POLLIN, 0};
    if (::poll(&wanted, 1, static_cast<int>(std::chrono::milliseconds(patience).count())) == 0)
        throw Error(ErrorCode::Io, fmt::format("timed out: there was no answer for {} s", patience.count()));
}

HttpReply parse(std::string bytes) {
    const std::size_t end = bytes.find("\r\n\r\n");
    if (end == std::string::npos || end < 12)
        throwBroken();
    HttpReply reply{static_cast<int>(parseInteger(bytes.substr(9, 3)).value_or(0)), bytes.substr(0, end), {}};
    reply.body = std::move(bytes.erase(0, end + 4));
    if (reply.status < 300 && parseInteger(reply.header("content-length")) > std::ssize(reply.body))
        throwBroken();
    return reply;
}

} // namespace

std::string_view HttpReply::header(std::string_view name) const {
    for (const std::string_view line : split(head, '\n')) {
        if (const std::size_t colon = line.find(':'); equalsIgnoringCase(line.substr(0, colon), name))
            return trimmed(line.substr(colon + 1));
    }
    return {};
}

HttpReply exchange(int port, std::string_view request, std::chrono::seconds patience, const Context& context) {
    const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in helper{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
    if (::connect(socket.number(), reinterpret_cast<const sockaddr*>(&helper), sizeof helper) != 0)
        throwBroken();
    const std::stop_callback onStop(context.stop, [&] { ::shutdown(socket.number(), SHUT_RDWR); });
    while (!request.empty()) {
        const ssize_t count = ::send(socket.number(), request.data(), request.size(), MSG_NOSIGNAL);
        context.throwIfStopped();
        if (count < 0 && errno != EINTR)
            throwBroken();
        request.remove_prefix(std::max<ssize_t>(count, 0));
    }
    std::string bytes;
    std::array<char, 65536> piece{};
    for (;;) {
        awaitBytes(socket.number(), patience);
        const ssize_t count = ::recv(socket.number(), piece.data(), piece.size(), MSG_DONTWAIT);
        context.throwIfStopped();
        if (count == 0)
            return parse(std::move(bytes));
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            throwBroken();
        bytes.append(piece.data(), std::max<ssize_t>(count, 0));
        if (bytes.size() > limits::jsonBytes)
            throw Error(ErrorCode::Limit, "its listing is larger than the limit of 256 MiB");
    }
}

std::string percentEncoded(std::string_view text) {
    std::string encoded;
    for (const char c : text)
        encoded +=
            isLetter(c) || isDigit(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    return encoded;
}

std::string base64Encoded(std::string_view bytes) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string encoded;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::string_view group = bytes.substr(at, 3);
        unsigned bits = 0;
        for (std::size_t i = 0; i < 3; ++i)
            bits = bits << 8 | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
        for (std::size_t i = 0; i < 4; ++i)
            encoded += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
    return encoded;
}

} // namespace cairn
