/// The one rclone helper of this process, which is started when it is first needed, and again if it has died. It
/// listens on loopback, and takes a random secret that only its environment holds.
#pragma once

#include "core/storage/rclone/loopback.h"

namespace cairn::rclone {

/// False too where rclone is not installed.
bool hasRemote(const std::string& name);
/// Of a remote that variables define; "" for any other.
std::string typeInEnvironment(const std::string& name);
/// The remote that the helper's environment defines for "s3", "gs" or "az".
std::string remoteForScheme(std::string_view scheme);
bool isAtLeast(int major, int minor);
/// How long a silence may last: $CAIRN_REMOTE_TIMEOUT seconds, or a minute.
std::chrono::seconds patience();

/// A call of rclone's remote-control interface, with JSON both ways.
HttpReply post(std::string_view method, std::string_view parameters, std::chrono::seconds longestSilence);
HttpReply get(const std::string& fileSystem, const std::string& path, std::uint64_t offset, std::uint64_t length);

} // namespace cairn::rclone
