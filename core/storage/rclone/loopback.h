/// HTTP requests to a server on this machine, which a job can stop.
#pragma once

#include "core/base/context.h"

#include <chrono>
#include <string>

namespace cairn::rclone {

struct HttpReply {
    int status = 0;
    std::string contentRange;
    std::string lastModified;
    std::string body;
};

struct HttpRequest {
    std::string path;  ///< Not yet escaped, and without its leading slash.
    std::string json;  ///< Makes it a POST.
    std::string range; ///< As in "bytes=0-99".
    std::chrono::seconds longestSilence;
};

struct LoopbackServer {
    int port = 0;
    std::string user;
    std::string password;
};

/// Throws `Io` after too long a silence, and where the body of a good answer is cut short.
HttpReply exchange(const LoopbackServer& server, const HttpRequest& request, const Context& context);

} // namespace cairn::rclone
