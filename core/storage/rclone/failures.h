/// What goes wrong on a network, in words that say what to do, and which of it is tried again.
#pragma once

#include "core/base/error.h"
#include "core/storage/rclone/address.h"

#include <cstdint>
#include <functional>

namespace cairn {

/// Without the passwords and queries of URLs, which can hold signatures, and the secrets of the environment.
std::string withoutSecrets(std::string_view message);
/// From one of rclone's messages. The code is `Io` for whatever may pass.
Error explainFailure(const RemoteAddress& address, std::string_view message);

/// Repeats after `Io` errors, with longer and longer pauses. Once the tries run out, all calls to that remote fail at
/// once for a while, so that a job of many reads ends soon.
void withRetries(const RemoteAddress& address, const std::function<void()>& attempt);

/// `withRetries` passes over a refusal, since a folder that is not ours to list says nothing about the others. A listed
/// file that cannot be read does count.
void noteFailure(const Error& error);

/// Much of Cairn carries on past a file that it cannot read. Whoever must not act on such a partial view holds one of
/// these while looking.
class NetworkWitness {
public:
    NetworkWitness();
    /// Throws the last failure since its making, if there was one.
    void requireNoFailure() const;
    /// The same, but only for one that is not about a single file.
    void requireNoOutage() const;

private:
    std::uint64_t failuresBefore_;
    std::uint64_t outagesBefore_;
};

} // namespace cairn
