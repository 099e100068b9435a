/// The connections of one program: one for each host, made when it is first needed.
#pragma once

#include "core/hosts/host_paths.h"
#include "core/hosts/launch.h"

namespace cairn {

/// A connection, with the spelling of the path that led to it.
struct Host {
    std::shared_ptr<Connection> connection;
    HostPaths paths;

    /// The payload of a call's last frame as JSON, with this machine's paths. A failure is thrown.
    nlohmann::json answerIn(const Frame& frame) const;
};

enum class Insistence : std::uint8_t {
    Low,  ///< After a failure, it waits a while before it tries again, and never asks for a password again.
    High, ///< The user has asked for this host.
};

/// Safe from several threads.
class Hosts {
public:
    explicit Hosts(HostOptions options) : options_(std::move(options)) {}

    Host reach(const std::string& path, Insistence insistence, const Context& context);

private:
    struct Slot {
        std::mutex connecting;
        std::shared_ptr<Connection> connection;
        std::optional<Error> failure;
        std::chrono::steady_clock::time_point failedAt;
    };

    HostOptions options_;
    std::mutex mutex_;
    std::map<std::string, Slot> slots_;
};

} // namespace cairn
