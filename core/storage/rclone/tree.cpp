#include "core/storage/rclone/tree.h"

#include "core/base/error.h"
#include "core/base/read_context.h"
#include "core/base/text.h"
#include "core/storage/path.h"
#include "core/storage/rclone/listings.h"
#include "core/storage/rclone/source.h"

#include <algorithm>
#include <climits>

namespace cairn::remote {
namespace {

using rclone::LinkedListing;
using rclone::Listing;

/// Links that lead in a circle would make a deeper listing endless. Whatever lies below is listed folder by folder.
constexpr int deepestListAhead = 6;

std::optional<LinkedListing> listIfThere(const RemoteAddress& address, int depth) try {
    LinkedListing listing = rclone::listWithLinks(address, depth);
    Listings::instance().markProven(address.root);
    if (listing.entries.empty() && !address.inside.empty() && rclone::isObjectStore(address))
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

/// How a recent listing of its parent describes it, if there is one that has it.
std::optional<FileInfo> asListed(const RemoteAddress& address) {
    const ListedFolderPtr parent = address.inside.empty() ? nullptr : Listings::instance().find(address.parent());
    if (!parent)
        return std::nullopt;
    const auto found = parent->entries.find(address.name());
    return found != parent->entries.end() ? std::optional(found->second) : std::nullopt;
}

ListedFolderPtr folderAt(const RemoteAddress& address) {
    if (ListedFolderPtr known = Listings::instance().find(address))
        return known;
    std::optional<LinkedListing> listing = listIfThere(address, 1);
    // An object store can list a folder that is nothing but its marker.
    if (!listing && asListed(address).value_or(FileInfo()).type == FileType::Folder)
        listing.emplace();
    return Listings::instance().put(address, std::move(listing));
}

FileInfo infoAt(const RemoteAddress& address) {
    Listings& listings = Listings::instance();
    if (const ListedFolderPtr parent = address.inside.empty() ? nullptr : listings.find(address.parent())) {
        const auto found = parent->entries.find(address.name());
        if (found == parent->entries.end() || found->second.type == FileType::Missing)
            return {};
        if (found->second.type == FileType::Regular)
            return identified(found->second, address);
    } else if (!address.inside.empty() && !listings.find(address)) {
        if (const auto file = rclone::describeFile(address))
            return identified(*file, address);
    }
    return folderAt(address)->info;
}

/// On an object store, a folder with no file anywhere below it is only a marker that outlived its files.
void dropBareMarkers(Listing& tree) {
    std::set<std::string> holders;
    for (const auto& [path, info] : tree) {
        if (info.type != FileType::Regular)
            continue;
        for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
            holders.insert(path.substr(0, slash));
    }
    std::erase_if(tree, [&](const auto& entry) {
        return entry.second.type == FileType::Folder && !holders.contains(entry.first);
    });
}

/// By each folder's path below the top, which is "".
std::map<std::string, LinkedListing> splitByFolder(const LinkedListing& tree) {
    std::map<std::string, LinkedListing> folders{{"", {}}};
    for (const auto& [path, info] : tree.entries) {
        const std::size_t slash = path.rfind('/');
        LinkedListing& folder = folders[slash == std::string::npos ? "" : path.substr(0, slash)];
        const std::string name = path.substr(slash + 1);
        folder.entries.emplace(name, info);
        if (tree.links.contains(path))
            folder.links.insert(name);
    }
    return folders;
}

void deleteBelow(const RemoteAddress& folder) {
    const LinkedListing listing = listIfThere(folder, 1).value_or(LinkedListing());
    // rclone would delete what a link leads to.
    if (!listing.links.empty())
        throw Error(ErrorCode::Changed, "it holds a link, which cannot be deleted from here", folder.typed);
    for (const auto& [name, info] : listing.entries) {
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
    const ListedFolderPtr folder = folderAt(RemoteAddress(path));
    if (folder->info.type == FileType::Missing)
        throw Error(ErrorCode::NotFound, "no such file or folder", path);
    FolderListing listing{folder->info.id, {}};
    for (const auto& [name, info] : folder->entries)
        listing.entries.push_back({name, info.type, info.type == FileType::Missing});
    std::ranges::sort(listing.entries, naturalLess, &FolderEntry::name);
    return listing;
}

OpenFile openFile(const std::string& path) {
    const RemoteAddress address(path);
    const FileInfo info = infoAt(address);
    if (info.type == FileType::Missing && asListed(address))
        throw Error(ErrorCode::DanglingLink, "a dangling link", path);
    if (info.type == FileType::Missing)
        throw Error(ErrorCode::NotFound, "no such file or folder", path);
    if (info.type == FileType::Folder)
        throw Error(ErrorCode::Unsupported, "a folder, not a file", path);
    return {openSource(address, info), info};
}

std::set<std::string> linksIn(const std::string& folder) {
    const RemoteAddress address(folder);
    if (rclone::isObjectStore(address))
        return {};
    if (!rclone::showsLinks(address))
        throw Error(ErrorCode::Unsupported,
                    "links cannot be seen on this kind of remote, and deleting could follow one; name the object store "
                    "or the SFTP host itself",
                    folder);
    return folderAt(address)->links;
}

void listAhead(const std::string& path) try {
    forget(path);
    const RemoteAddress top(path);
    if (!ReadContext::current().trustsIndex)
        forgetFetchedBytes();
    if (!top.inside.empty() && rclone::describeFile(top))
        return;
    const bool isStore = rclone::isObjectStore(top);
    std::optional<LinkedListing> tree = listIfThere(top, isStore ? INT_MAX : deepestListAhead);
    if (!tree) {
        Listings::instance().put(top, std::nullopt);
        return;
    }
    if (isStore)
        dropBareMarkers(tree->entries);
    for (auto& [relative, listing] : splitByFolder(*tree))
        Listings::instance().put(RemoteAddress(joinPath(top.canonical(), relative)), std::move(listing));
} catch (const Error& error) {
    // One folder that is closed to us, or sheer size, must not hide the rest.
    if (error.code() != ErrorCode::Denied && error.code() != ErrorCode::Limit)
        throw;
}

void forget(const std::string& path) {
    Listings::instance().forget(RemoteAddress(path));
}

void upload(const std::string& localPath, const std::string& path, const Context& context) {
    change(path, [&](const RemoteAddress& address) { rclone::upload(localPath, address, false, context); });
}

void uploadWithTime(const std::string& localPath, const std::string& path, const Context& context) {
    change(path, [&](const RemoteAddress& address) { rclone::upload(localPath, address, true, context); });
}

std::optional<std::int64_t> ownFolderTime(const std::string& path) {
    const RemoteAddress address(path);
    return rclone::isObjectStore(address) ? std::nullopt : std::optional(rclone::folderTime(address));
}

void setOwnFolderTime(const std::string& path, std::int64_t nanoseconds) {
    rclone::setFolderTime(RemoteAddress(path), nanoseconds);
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
    const ListedFolderPtr folder = folderAt(RemoteAddress(path));
    if (folder->entries.empty() && folder->info.type == FileType::Folder)
        change(path, rclone::deleteEmptyFolder);
    return folder->entries.empty();
}

} // namespace cairn::remote
