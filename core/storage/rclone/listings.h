/// A short memory of remote folders, so that asking about each of their files costs no request.
#pragma once

#include "core/storage/rclone/links.h"

#include <chrono>
#include <memory>
#include <mutex>

namespace cairn::rclone {

/// How long what was fetched is taken to be current.
constexpr auto freshFor = std::chrono::seconds(30);

struct ListedFolder {
    Listing entries;
    std::set<std::string> links;
    FileInfo info;
    std::chrono::steady_clock::time_point expiry;
};
using ListedFolderPtr = std::shared_ptr<const ListedFolder>;

/// With an id that comes from the path.
FileInfo identified(FileInfo info, const RemoteAddress& address);

/// The remote folders that have been listed lately.
class Listings {
public:
    /// Null where it is unknown, or was listed too long ago.
    ListedFolderPtr find(const RemoteAddress& address);
    /// With no listing, notes that there is no such folder. One that a link leads back to is kept as empty, so that
    /// every walk ends.
    ListedFolderPtr put(const RemoteAddress& address, std::optional<LinkedListing> listing);
    /// Also what lies above and below it.
    void forget(const RemoteAddress& address);

    /// Notes that a listing on this root has worked, so that its bucket exists.
    void markProven(const std::string& root);
    bool isProven(const std::string& root);

private:
    bool closesCircle(RemoteAddress address, const Listing& entries) const;

    std::mutex mutex_;
    std::map<std::string, ListedFolderPtr> folders_;
    std::set<std::string> provenRoots_;
};

} // namespace cairn::rclone
