#include "core/storage/rclone/rclone_file_system.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/local/posix.h"
#include "core/storage/path.h"
#include "core/storage/rclone/folder_tree.h"
#include "core/storage/rclone/source.h"
#include "core/storage/watch/file_dependencies.h"

#include <algorithm>

namespace cairn::rclone {
namespace {

class RcloneFileSystem final : public FileSystem {
public:
    /// NAME:path counts only where nothing on this machine has that name and rclone has such a remote, so the first
    /// question about a name can start rclone.
    bool holds(std::string_view path, const Context& context) override {
        if (remoteRootLength(path) > 0)
            return true;
        if (!looksRemote(path) || !client_.hasRemote(std::string(remoteNameOf(path)), context))
            return false;
        acceptRemoteName(remoteNameOf(path));
        return true;
    }

    Capabilities capabilities() const override { return {.isSlow = true}; }

    FileInfo fileInfo(const std::string& path, const Context& context) override {
        const FileInfo info = tree_.infoAt(RemoteAddress(path), context);
        noteDependency(path, info, context);
        return info;
    }

    std::optional<EntryInfo> entryInfo(const std::string& path, const Context& context) override {
        const FileInfo info = tree_.infoAt(RemoteAddress(path), context);
        return info.type != FileType::Missing ? std::optional(EntryInfo{info}) : std::nullopt;
    }

    FolderListing listFolder(const std::string& path, const Context& context) override {
        const ListedFolderPtr folder = tree_.folderAt(RemoteAddress(path), context);
        if (folder->info.type == FileType::Missing)
            throw Error(ErrorCode::NotFound, "no such file or folder", path);
        noteDependency(path, folder->info, context);
        FolderListing listing{folder->info.id, {}};
        for (const auto& [name, info] : folder->entries)
            listing.entries.push_back({name, info.type, info.type == FileType::Missing});
        std::ranges::sort(listing.entries, naturalLess, &FolderEntry::name);
        return listing;
    }

    std::vector<std::string> listNames(const std::string& path, const Context& context) override {
        std::vector<std::string> names;
        std::ranges::transform(listFolder(path, context).entries, std::back_inserter(names), &FolderEntry::name);
        return names;
    }

    OpenFile openFile(const std::string& path, const Context& context) override {
        const RemoteAddress address(path);
        const FileInfo info = tree_.infoAt(address, context);
        if (info.type == FileType::Missing && tree_.asListed(address))
            throw Error(ErrorCode::DanglingLink, "a dangling link", path);
        if (info.type == FileType::Missing)
            throw Error(ErrorCode::NotFound, "no such file or folder", path);
        if (info.type == FileType::Folder)
            throw Error(ErrorCode::Unsupported, "a folder, not a file", path);
        noteDependency(path, info, context);
        const auto onChanged = [this, path] { forget(path); };
        return {openSource(address, info, pieces_, index_, onChanged, context), info};
    }

    std::string canonicalPath(const std::string& path) override { return RemoteAddress(path).canonical(); }
    bool createFolder(const std::string& path, const Context& context) override { return !entryInfo(path, context); }
    void createFolders(const std::string& /*path*/) override {}
    void syncFolder(const std::string& /*path*/) override {}

    void move(const std::string& from, const std::string& to, const Context& context) override {
        if (!holds(from, context))
            return put(from, to, false, context);
        change({from, to}, [&] { client_.move(RemoteAddress(from), RemoteAddress(to), context); });
    }

    void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context) override {
        forget(to);
        if (entryInfo(to, context))
            throwSystemError(to, EEXIST);
        move(from, to, context);
    }

    void deleteTree(const std::string& path, const Context& context) override {
        const RemoteAddress address(path);
        const FileType type = tree_.infoAt(address, context).type;
        if (type == FileType::Folder)
            change({path}, [&] { deleteFolder(address, context); });
        else if (type != FileType::Missing)
            change({path}, [&] { client_.deleteFile(address, context); });
    }

    bool deleteEmptyFolder(const std::string& path, const Context& context) override {
        forget(path);
        const RemoteAddress address(path);
        const ListedFolderPtr folder = tree_.folderAt(address, context);
        if (folder->entries.empty() && folder->info.type == FileType::Folder)
            change({path}, [&] { client_.deleteEmptyFolder(address, context); });
        return folder->entries.empty();
    }

    void listAhead(const std::string& path, const Context& context) override {
        // A job that decides something reads every file anew.
        if (!context.trustsIndex)
            pieces_.forgetAll();
        tree_.listAhead(RemoteAddress(path), context);
    }

    void forget(const std::string& path) override { tree_.forget(RemoteAddress(path)); }

    std::vector<std::string> linksBelow(const std::string& folder, const Context& context) override {
        const RemoteAddress address(folder);
        if (client_.isObjectStore(address, context))
            return {};
        if (!client_.showsLinks(address, context))
            throw Error(
                ErrorCode::Unsupported,
                "links cannot be seen on this kind of remote, and deleting could follow one; name the object store "
                "or the SFTP host itself",
                folder);
        std::vector<std::string> links;
        addLinks(folder, links, context);
        return links;
    }

    Versioning versioning(const std::string& path, const Context& context) override {
        return client_.versioningOf(RemoteAddress(path), context);
    }

    void put(const std::string& localPath, const std::string& path, bool keepsTime, const Context& context) override {
        change({path}, [&] { client_.upload(localPath, RemoteAddress(path), keepsTime, context); });
    }

    std::optional<std::int64_t> ownFolderTime(const std::string& path, const Context& context) override {
        const RemoteAddress address(path);
        if (client_.isObjectStore(address, context))
            return std::nullopt;
        return client_.folderTime(address, context);
    }

    void setOwnFolderTime(const std::string& path, std::int64_t nanoseconds, const Context& context) override {
        client_.setFolderTime(RemoteAddress(path), nanoseconds, context);
    }

private:
    void addLinks(const std::string& folder, std::vector<std::string>& links, const Context& context) {
        context.throwIfStopped();
        const ListedFolderPtr listed = tree_.folderAt(RemoteAddress(folder), context);
        for (const FolderEntry& entry : listFolder(folder, context).entries) {
            if (listed->links.contains(entry.name))
                links.push_back(joinPath(folder, entry.name));
            else if (entry.type == FileType::Folder)
                addLinks(joinPath(folder, entry.name), links, context);
        }
    }

    void deleteFolder(const RemoteAddress& folder, const Context& context) {
        const LinkedListing listing = tree_.listAnew(folder, 1, context).value_or(LinkedListing());
        // rclone would delete what a link leads to.
        if (!listing.links.empty())
            throw Error(ErrorCode::Changed, "it holds a link, which cannot be deleted from here", folder.typed);
        for (const auto& [name, info] : listing.entries) {
            const RemoteAddress inner(joinPath(folder.canonical(), name));
            if (info.type == FileType::Folder)
                deleteFolder(inner, context);
            else
                client_.deleteFile(inner, context);
        }
        client_.deleteEmptyFolder(folder, context);
    }

    /// Whether or not the change works, what was listed of its paths no longer holds.
    void change(std::initializer_list<std::string> paths, const std::function<void()>& action) {
        try {
            action();
        } catch (...) {
            for (const std::string& path : paths)
                forget(path);
            throw;
        }
        for (const std::string& path : paths) {
            forget(path);
            // A time in whole seconds may not show that the bytes have changed.
            const std::string identity = identityOf(RemoteAddress(path));
            index_.drop(identity);
            pieces_.forget(identity);
        }
    }

    Client client_;
    FolderTree tree_{client_};
    Index index_;
    Pieces pieces_{client_};
};

} // namespace

std::shared_ptr<FileSystem> makeFileSystem() {
    return std::make_shared<RcloneFileSystem>();
}

} // namespace cairn::rclone
