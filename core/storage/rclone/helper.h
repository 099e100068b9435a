/// The rclone process that does the talking to remotes.
#pragma once

#include "core/storage/rclone/loopback.h"

#include <mutex>

namespace cairn::rclone {

/// It is started when it is first needed, and again if it has died. It listens on loopback, and takes a random secret
/// that only its environment holds. Safe from several threads at once.
class Helper {
public:
    /// A call of rclone's remote-control interface, with JSON both ways.
    HttpReply post(std::string_view method, std::string parameters, std::chrono::seconds longestSilence,
                   const Context& context);
    HttpReply get(const std::string& fileSystem, const std::string& path, std::uint64_t offset, std::uint64_t length,
                  const Context& context);

private:
    struct Process;
    std::shared_ptr<const Process> running(const Context& context);

    std::mutex mutex_;
    std::shared_ptr<const Process> process_;
};

/// Of a remote that variables define; "" for any other.
std::string typeInEnvironment(const std::string& name);
/// The remote that the helper's environment defines for "s3", "gs" or "az".
std::string remoteForScheme(std::string_view scheme);
/// How long a silence may last: $CAIRN_REMOTE_TIMEOUT seconds, or a minute.
std::chrono::seconds patience();

} // namespace cairn::rclone
