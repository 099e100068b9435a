#include "core/storage/rclone/listings.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn::rclone {
namespace {

using Clock = std::chrono::steady_clock;

FileInfo folderInfoOf(const Listing& entries) {
    std::int64_t newest = 0;
    std::size_t digest = 0;
    for (const auto& [name, info] : entries) {
        newest = std::max(newest, info.modifiedNs);
        digest += std::hash<std::string>()(fmt::format("{}/{}/{}", name, info.size, info.modifiedNs));
    }
    return {FileType::Folder, 0, newest + static_cast<std::int64_t>(digest % nanosecondsPerSecond)};
}

} // namespace

FileInfo identified(FileInfo info, const RemoteAddress& address) {
    info.id = {UINT64_MAX, std::hash<std::string>()(address.canonical())};
    return info;
}

ListedFolderPtr Listings::find(const RemoteAddress& address) {
    const std::lock_guard lock(mutex_);
    const auto found = folders_.find(address.canonical());
    return found != folders_.end() && Clock::now() < found->second->expiry ? found->second : nullptr;
}

ListedFolderPtr Listings::put(const RemoteAddress& address, std::optional<LinkedListing> listing) {
    ListedFolder folder{{}, {}, {}, Clock::now() + freshFor};
    const std::lock_guard lock(mutex_);
    if (listing)
        folder.info = identified(folderInfoOf(listing->entries), address);
    if (listing && !closesCircle(address, listing->entries)) {
        folder.entries = std::move(listing->entries);
        folder.links = std::move(listing->links);
    }
    return folders_[address.canonical()] = std::make_shared<const ListedFolder>(std::move(folder));
}

/// Whether the folder lies behind a link, and lists just as a folder above that link does.
bool Listings::closesCircle(RemoteAddress address, const Listing& entries) const {
    bool hasPassedLink = false;
    while (!address.inside.empty()) {
        const std::string name = address.name();
        address = address.parent();
        const auto above = folders_.find(address.canonical());
        if (above == folders_.end())
            continue;
        hasPassedLink = hasPassedLink || above->second->links.contains(name);
        if (hasPassedLink && above->second->entries == entries)
            return true;
    }
    return false;
}

void Listings::forget(const RemoteAddress& address) {
    const std::string own = address.canonical();
    const std::lock_guard lock(mutex_);
    std::erase_if(folders_,
                  [&](const auto& named) { return named.first.starts_with(own) || own.starts_with(named.first); });
}

void Listings::markProven(const std::string& root) {
    const std::lock_guard lock(mutex_);
    provenRoots_.insert(root);
}

bool Listings::isProven(const std::string& root) {
    const std::lock_guard lock(mutex_);
    return provenRoots_.contains(root);
}

} // namespace cairn::rclone
