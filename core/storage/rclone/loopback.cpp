#include "core/storage/rclone/loopback.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/local/stop_signals.h"

#include <fmt/format.h>
#include <httplib.h>

#include <future>

namespace cairn::rclone {
namespace {

using Clock = std::chrono::steady_clock;

/// cpp-httplib leaves '%', '?' and '#' in a path as they are, and its own escaping differs between Debian's release
/// and conda-forge's.
std::string escaped(std::string_view path) {
    std::string text = "/";
    for (const char c : path) {
        if (isLetter(c) || isDigit(c))
            text += c;
        else
            text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return text;
}

HttpReply send(httplib::ClientImpl& client, const HttpRequest& wanted) {
    httplib::Request request;
    request.method = wanted.json.empty() ? "GET" : "POST";
    request.path = escaped(wanted.path);
    request.body = wanted.json;
    if (!wanted.json.empty())
        request.set_header("Content-Type", "application/json");
    if (!wanted.range.empty())
        request.set_header("Range", wanted.range);

    HttpReply reply;
    Clock::time_point lastNews = Clock::now();
    request.response_handler = [&](const httplib::Response& head) {
        reply = {head.status, head.get_header_value("Content-Range"), head.get_header_value("Last-Modified")};
        return true;
    };
    request.content_receiver = [&](const char* bytes, std::size_t length, auto /*offset*/, auto /*total*/) {
        lastNews = Clock::now();
        reply.body.append(bytes, length);
        return reply.body.size() <= limits::jsonBytes;
    };
    // A refusal can announce the length of the file that it does not send.
    if (client.send(request) || reply.status >= 300)
        return reply;
    if (reply.body.size() > limits::jsonBytes)
        throw Error(ErrorCode::Limit, "its listing is larger than the limit of 256 MiB");
    if (Clock::now() - lastNews >= wanted.longestSilence)
        throw Error(ErrorCode::Io,
                    fmt::format("timed out: there was no answer for {} s", wanted.longestSilence.count()));
    throw Error(ErrorCode::Io, "the connection broke off");
}

} // namespace

HttpReply exchange(const LoopbackServer& server, const HttpRequest& request, const Context& context) {
    context.throwIfStopped();
    httplib::ClientImpl client("127.0.0.1", server.port);
    client.set_basic_auth(server.user, server.password);
    client.set_read_timeout(request.longestSilence);
    client.set_tcp_nodelay(true);
    // An object that is stored with a Content-Encoding is wanted as it is stored.
    client.set_decompress(false);
    std::future<HttpReply> reply = std::async(std::launch::async, [&] {
        ignoreBrokenPipesOnThisThread();
        return send(client, request);
    });
    // A stop does nothing before the client has connected, so it is repeated.
    while (reply.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
        if (context.stop.stop_requested())
            client.stop();
    }
    context.throwIfStopped();
    return reply.get();
}

} // namespace cairn::rclone
