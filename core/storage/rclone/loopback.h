#pragma once

#include "core/base/context.h"

#include <chrono>
#include <string>

namespace cairn {

struct HttpReply {
    int status = 0;
    std::string head;
    std::string body;

    /// "" where it is absent.
    std::string_view header(std::string_view name) const;
};

/// Sends one HTTP/1.0 request to a port of this machine and reads until the other side closes. That is all that the
/// helper needs, and a full client would load a TLS stack into every start of the program.
/// Throws `Io` after a silence of `patience`, and where the body is cut short.
HttpReply exchange(int port, std::string_view request, std::chrono::seconds patience, const Context& context);

std::string percentEncoded(std::string_view text);
std::string base64Encoded(std::string_view bytes);

} // namespace cairn
