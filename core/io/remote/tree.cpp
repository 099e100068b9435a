#include "core/io/remote/tree.h"

#include "core/io/error.h"
#include "core/io/path.h"
#include "core/io/remote/calls.h"
#include "core/io/remote/source.h"
#include "core/io/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <mutex>

namespace cairn::remote {
namespace {

using Clock = std::chrono::steady_clock;
using rclone::Listing;

constexpr auto listingLife = std::chrono::seconds(30);
/// Links that lead in a circle would make a deeper listing endless. Whatever lies below is listed folder by folder.
constexpr int deepestListAhead = 6;

struct Folder {
    Listing entries;
    FileInfo info;
    Clock::time_point expiry;
};
using FolderPtr = std::shared_ptr<const Folder>;

FileInfo identified(FileInfo info, const RemoteAddress& address) {
    info.id = {UINT64_MAX, std::hash<std::string>()(address.canonical())};
    return info;
}

class Listings {
public:
    static Listings& instance() {
        static Listings listings;
        return listings;
    }

    FolderPtr find(const RemoteAddress& address) {
        const std::lock_guard lock(mutex_);
        const auto found = folders_.find(address.canonical());
        return found != folders_.end() && Clock::now() < found->second->expiry ? found->second : nullptr;
    }

    FolderPtr put(const RemoteAddress& address, Listing entries, bool exists = true) {
        std::int64_t newest = 0;
        std::size_t digest = 0;
        for (const auto& [name, info] : entries) {
            newest = std::max(newest, info.modifiedNs);
            digest += std::hash<std::string>()(fmt::format("{}/{}/{}", name, info.size, info.modifiedNs));
        }
        const FileInfo info{FileType::Folder, 0, newest + static_cast<std::int64_t>(digest % nanosecondsPerSecond)};
        const std::lock_guard lock(mutex_);
        return folders_[address.canonical()] = std::make_shared<const Folder>(Folder{
                   std::move(entries), exists ? identified(info, address) : FileInfo(), Clock::now() + listingLife});
    }

    void forget(const RemoteAddress& address) {
        const std::string own = address.canonical();
        const std::lock_guard lock(mutex_);
        std::erase_if(folders_,
                      [&](const auto& named) { return named.first.starts_with(own) || own.starts_with(named.first); });
    }

    /// Notes that a listing on this root has worked, so that its bucket exists.
    void markProven(const std::string& root) {
        const std::lock_guard lock(mutex_);
        provenRoots_.insert(root);
    }

    bool isProven(const std::string& root) {
        const std::lock_guard lock(mutex_);
        return provenRoots_.contains(root);
    }

private:
    std::mutex mutex_;
    std::map<std::string, FolderPtr> folders_;
    std::set<std::string> provenRoots_;
};

std::optional<Listing> listIfThere(const RemoteAddress& address, int depth) try {
    Listing listing = rclone::list(address, depth);
    Listings::instance().markProven(address.root);
    if (listing.empty() && !address.inside.empty() && rclone::isObjectStore(address))
        return std::nullopt;
    return listing;
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
    if (address.kind == RemoteAddress::Kind::Bucket && !Listings::instance().isProven(address.root)) {
        if (address.inside.empty())
            throw Error(ErrorCode::NotFound, "there is no such bucket", address.typed);
        listIfThere(RemoteAddress(address.root), 1);
    }
    return std::nullopt;
}

FolderPtr folderAt(const RemoteAddress& address) {
    if (FolderPtr known = Listings::instance().find(address))
        return known;
    std::optional<Listing> listing = listIfThere(address, 1);
    return Listings::instance().put(address, listing.value_or(Listing()), listing.has_value());
}

FileInfo infoAt(const RemoteAddress& address) {
    Listings& listings = Listings::instance();
    if (const FolderPtr parent = address.inside.empty() ? nullptr : listings.find(address.parent())) {
        const auto found = parent->entries.find(address.inside.substr(address.inside.rfind('/') + 1));
        if (found == parent->entries.end())
            return {};
        if (found->second.type == FileType::Regular)
            return identified(found->second, address);
    } else if (!address.inside.empty() && !listings.find(address)) {
        if (const auto file = rclone::describeFile(address))
            return identified(*file, address);
    }
    return folderAt(address)->info;
}

void deleteBelow(const RemoteAddress& folder) {
    for (const auto& [name, info] : listIfThere(folder, 1).value_or(Listing())) {
        const RemoteAddress inner(joinPath(folder.canonical(), name));
        info.type == FileType::Folder ? deleteBelow(inner) : rclone::deleteFile(inner);
    }
    rclone::deleteEmptyFolder(folder);
}

/// Whether or not the change works, what was known of its path no longer holds.
void change(const std::string& path, const std::function<void(const RemoteAddress&)>& action) {
    try {
        action(RemoteAddress(path));
    } catch (...) {
        forget(path);
        throw;
    }
    forget(path);
    forgetBytes(RemoteAddress(path));
}

} // namespace

FileInfo fileInfo(const std::string& path) {
    return infoAt(RemoteAddress(path));
}

FolderListing listFolder(const std::string& path) {
    const FolderPtr folder = folderAt(RemoteAddress(path));
    if (folder->info.type == FileType::Missing)
        throw Error(ErrorCode::NotFound, "no such file or folder", path);
    FolderListing listing{folder->info.id, {}};
    for (const auto& [name, info] : folder->entries)
        listing.entries.push_back({name, info.type});
    std::ranges::sort(listing.entries, naturalLess, &FolderEntry::name);
    return listing;
}

OpenFile openFile(const std::string& path) {
    const RemoteAddress address(path);
    const FileInfo info = infoAt(address);
    if (info.type == FileType::Missing)
        throw Error(ErrorCode::NotFound, "no such file or folder", path);
    if (info.type == FileType::Folder)
        throw Error(ErrorCode::Unsupported, "a folder, not a file", path);
    return {openSource(address, info), info};
}

std::set<std::string> linksIn(const std::string& folder) {
    const RemoteAddress address(folder);
    std::set<std::string> links;
    if (rclone::isObjectStore(address))
        return links;
    if (!rclone::showsLinks(address))
        throw Error(ErrorCode::Unsupported,
                    "links cannot be seen on this kind of remote, and deleting could follow one; name the object store "
                    "or the SFTP host itself",
                    folder);
    const Listing real = rclone::list(address, 1, true);
    const FolderPtr all = folderAt(address);
    for (const auto& named : all->entries) {
        if (!real.contains(named.first))
            links.insert(named.first);
    }
    return links;
}

void listAhead(const std::string& path) try {
    forget(path);
    const RemoteAddress top(path);
    if (!top.inside.empty() && rclone::describeFile(top))
        return;
    const int depth = rclone::isObjectStore(top) ? INT_MAX : deepestListAhead;
    const std::optional<Listing> all = listIfThere(top, depth);
    std::map<std::string, Listing> folders{{"", {}}};
    for (const auto& [relative, info] : all.value_or(Listing())) {
        const std::size_t slash = relative.rfind('/');
        folders[relative.substr(0, slash == std::string::npos ? 0 : slash)].emplace(relative.substr(slash + 1), info);
    }
    for (auto& [relative, entries] : folders)
        Listings::instance().put(RemoteAddress(joinPath(top.canonical(), relative)), std::move(entries),
                                 all.has_value());
} catch (const Error& error) {
    // One folder that is closed to us, or sheer size, must not hide the rest.
    if (error.code() != ErrorCode::Denied && error.code() != ErrorCode::Limit)
        throw;
}

void forget(const std::string& path) {
    Listings::instance().forget(RemoteAddress(path));
}

void upload(const std::string& localPath, const std::string& path, const Task& task) {
    change(path, [&](const RemoteAddress& address) { rclone::upload(localPath, address, task); });
}

void move(const std::string& from, const std::string& to) {
    change(from, [&](const RemoteAddress& source) {
        change(to, [&](const RemoteAddress& target) { rclone::move(source, target); });
    });
}

void deleteTree(const std::string& path) {
    const FileType type = fileInfo(path).type;
    if (type != FileType::Missing)
        change(path, type == FileType::Folder ? deleteBelow : rclone::deleteFile);
}

bool deleteEmptyFolder(const std::string& path) {
    forget(path);
    const FolderPtr folder = folderAt(RemoteAddress(path));
    if (folder->entries.empty() && folder->info.type == FileType::Folder)
        change(path, rclone::deleteEmptyFolder);
    return folder->entries.empty();
}

} // namespace cairn::remote
