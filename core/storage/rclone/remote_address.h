/// A remote path, taken apart and spelled as rclone wants it.
#pragma once

#include "core/storage/address.h"
#include <string>
#include <string_view>

namespace cairn::rclone {

struct RemoteAddress {
    enum class Kind { Bucket, Ssh, Named };

    /// Throws for a URL that Cairn does not take.
    explicit RemoteAddress(const std::string& typed);

    Kind kind = Kind::Named;
    std::string typed;
    std::string root;   ///< As the user spells it: "s3://bucket/".
    std::string inside; ///< Below the root, without "." and ".."; empty for the root itself.

    /// One spelling for each file.
    std::string canonical() const { return root + inside; }
    RemoteAddress parent() const;
    /// Within its parent.
    std::string name() const { return inside.substr(inside.rfind('/') + 1); }
    /// The root as rclone spells it. `options` are further ones of its back end, each after a comma.
    /// Links are followed whatever the user has configured, unless `options` say otherwise.
    std::string fileSystem(std::string_view options = {}) const;
    /// For `Ssh`: the arguments of ssh that reach the host.
    std::string sshArguments() const;
};

} // namespace cairn::rclone
