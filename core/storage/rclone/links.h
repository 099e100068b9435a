/// rclone follows the links of an SFTP host, and never says that it did. They are found by listing twice.
#pragma once

#include "core/storage/rclone/client.h"

#include <set>

namespace cairn::rclone {

struct LinkedListing {
    /// A link that leads nowhere is `Missing`. What lies behind a link to a folder is left out.
    Listing entries;
    std::set<std::string> links; ///< Among `entries`. Empty where the remote does not show them.
};

/// As `Client::list`.
LinkedListing listWithLinks(Client& client, const RemoteAddress& folder, int depth, const Context& context);

} // namespace cairn::rclone
