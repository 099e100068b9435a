#include "core/storage/rclone/folder_tree.h"

#include "core/base/error.h"
#include "core/storage/path.h"

#include <climits>

namespace cairn::rclone {
namespace {

/// Links that lead in a circle would make a deeper listing endless. Whatever lies below is listed folder by folder.
constexpr int deepestListAhead = 6;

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

} // namespace

FileInfo FolderTree::infoAt(const RemoteAddress& address, const Context& context) {
    if (const ListedFolderPtr parent = listedParent(address)) {
        const auto found = parent->entries.find(address.name());
        if (found == parent->entries.end() || found->second.type == FileType::Missing)
            return {};
        if (found->second.type == FileType::Regular)
            return identified(found->second, address);
    } else if (!address.inside.empty() && !listings_.find(address)) {
        if (const auto file = client_.describeFile(address, context))
            return identified(*file, address);
    }
    return folderAt(address, context)->info;
}

ListedFolderPtr FolderTree::folderAt(const RemoteAddress& address, const Context& context) {
    if (ListedFolderPtr known = listings_.find(address))
        return known;
    std::optional<LinkedListing> listing = listAnew(address, 1, context);
    // An object store can list a folder that is nothing but its marker.
    if (!listing && asListed(address).value_or(FileInfo()).type == FileType::Folder)
        listing.emplace();
    return listings_.put(address, std::move(listing));
}

std::optional<FileInfo> FolderTree::asListed(const RemoteAddress& address) {
    const ListedFolderPtr parent = listedParent(address);
    if (!parent)
        return std::nullopt;
    const auto found = parent->entries.find(address.name());
    return found != parent->entries.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<LinkedListing> FolderTree::listAnew(const RemoteAddress& address, int depth, const Context& context) try {
    LinkedListing listing = listWithLinks(client_, address, depth, context);
    listings_.markProven(address.root);
    if (listing.entries.empty() && !address.inside.empty() && client_.isObjectStore(address, context))
        return std::nullopt;
    return listing;
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
    if (address.kind == RemoteAddress::Kind::Bucket && !listings_.isProven(address.root)) {
        if (address.inside.empty())
            throw Error(ErrorCode::NotFound, "there is no such bucket", address.typed);
        listAnew(RemoteAddress(address.root), 1, context);
    }
    return std::nullopt;
}

void FolderTree::listAhead(const RemoteAddress& top, const Context& context) try {
    forget(top);
    if (!top.inside.empty() && client_.describeFile(top, context))
        return;
    const bool isStore = client_.isObjectStore(top, context);
    std::optional<LinkedListing> tree = listAnew(top, isStore ? INT_MAX : deepestListAhead, context);
    if (!tree) {
        listings_.put(top, std::nullopt);
        return;
    }
    if (isStore)
        dropBareMarkers(tree->entries);
    for (auto& [relative, listing] : splitByFolder(*tree))
        listings_.put(RemoteAddress(joinPath(top.canonical(), relative)), std::move(listing));
} catch (const Error& error) {
    // One folder that is closed to us, or sheer size, must not hide the rest.
    if (error.code() != ErrorCode::Denied && error.code() != ErrorCode::Limit)
        throw;
}

ListedFolderPtr FolderTree::listedParent(const RemoteAddress& address) {
    return address.inside.empty() ? nullptr : listings_.find(address.parent());
}

} // namespace cairn::rclone
