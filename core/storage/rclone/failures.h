/// What goes wrong on a network, in words that say what to do, and which of it is tried again.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/storage/rclone/remote_address.h"

#include <chrono>
#include <functional>
#include <map>
#include <mutex>

namespace cairn::rclone {

/// Without the passwords and queries of URLs, which can hold signatures, and the secrets of the environment.
std::string withoutSecrets(std::string_view message);
/// From one of rclone's messages. The code is `Io` for whatever may pass.
Error explainFailure(const RemoteAddress& address, std::string_view message, const Context& context);

/// Repeats after `Io` errors, with longer and longer pauses. Once the tries run out, all calls to that remote fail at
/// once for a while, so that a job of many reads ends soon. Safe from several threads at once.
class Retries {
public:
    void run(const RemoteAddress& address, const std::function<void()>& attempt, const Context& context);

private:
    struct Outage {
        std::chrono::steady_clock::time_point until;
        std::string cause;
    };
    void failIfGivenUp(const RemoteAddress& address, const Context& context);

    std::mutex mutex_;
    std::map<std::string, Outage> givenUp_; ///< By root.
};

} // namespace cairn::rclone
