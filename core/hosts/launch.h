/// Starting `cairn serve` on a host through the user's own ssh, and bringing it there first where need be.
#pragma once

#include "core/hosts/connection.h"

namespace cairn {

struct HostOptions {
    /// Is told of what the user should know, such as an upload. It may be called on any thread.
    std::function<void(const std::string&)> onNews;
    /// The program that ssh runs to ask for a password or a code. Empty where ssh is to use the terminal.
    std::string askingProgram;
};

/// The variable that is set for that program.
constexpr const char* askingVariable = "CAIRN_ASKS_FOR_SSH";

/// `root` is "ssh://[user@]host[:port]". It takes one login, whatever has to be done.
std::shared_ptr<Connection> connectTo(const std::string& root, const HostOptions& options, const Context& context);

} // namespace cairn
