/// The files and folders of remotes, from recent listings where there are some, and else from the server.
#pragma once

#include "core/storage/rclone/listings.h"

namespace cairn::rclone {

class FolderTree {
public:
    explicit FolderTree(Client& client) : client_(client) {}

    FileInfo infoAt(const RemoteAddress& address, const Context& context);
    /// Its `info` is `Missing` where there is no such folder.
    ListedFolderPtr folderAt(const RemoteAddress& address, const Context& context);
    /// How a recent listing of its parent describes it, if there is one that has it.
    std::optional<FileInfo> asListed(const RemoteAddress& address);
    /// Asks the server, and remembers nothing. There is no listing where there is no such folder.
    std::optional<LinkedListing> listAnew(const RemoteAddress& address, int depth, const Context& context);
    void listAhead(const RemoteAddress& top, const Context& context);
    void forget(const RemoteAddress& address) { listings_.forget(address); }

private:
    ListedFolderPtr listedParent(const RemoteAddress& address);

    Client& client_;
    Listings listings_;
};

} // namespace cairn::rclone
