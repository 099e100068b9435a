#include "core/storage/file_system.h"

#include "core/base/error.h"
#include "core/storage/address.h"
#include "core/storage/local/local_file_system.h"
#include "core/storage/local/process.h"
#include "core/storage/network.h"
#include "core/storage/path.h"
#include "core/storage/rclone/rclone_file_system.h"
#include "core/storage/rclone/remote_address.h"
#include "core/storage/unread_paths.h"

namespace cairn {
namespace {

std::string rootOf(const std::string& path) {
    return hostRootOf(path).empty() ? rclone::RemoteAddress(path).root : std::string(hostRootOf(path));
}

} // namespace

std::shared_ptr<FileSystem> makeRemotes() {
    return rclone::makeFileSystem();
}

Context withRemotes(Context context, std::shared_ptr<FileSystem> remotes) {
    context.remotes = std::move(remotes);
    context.failures = std::make_shared<NetworkFailures>();
    return context;
}

Context withHosts(Context context, std::shared_ptr<FileSystem> hosts) {
    context.hosts = std::move(hosts);
    return context;
}

FileSystem& fileSystemOf(std::string_view path, const Context& context) {
    if (!hostRootOf(path).empty()) {
        if (!context.hosts)
            requireLocal(path);
        return *context.hosts;
    }
    if (context.remotes && context.remotes->holds(path, context))
        return *context.remotes;
    requireLocal(path);
    return localFileSystem();
}

Capabilities capabilitiesOf(std::string_view path, const Context& context) {
    return fileSystemOf(path, context).capabilities();
}

bool onlyLooksRemote(std::string_view path, const Context& context) {
    return looksRemote(path) && &fileSystemOf(path, context) == &localFileSystem();
}

Error notFound(const std::string& path, const Context& context) {
    std::string cause = "no such file or folder";
    if (onlyLooksRemote(path, context))
        cause += findProgram("rclone") ? ", and rclone has no remote of that name"
                                       : "; NAME:path needs rclone, which is not on the PATH";
    return {ErrorCode::NotFound, cause, path};
}

FileInfo fileInfo(const std::string& path, const Context& context) {
    return notingFailure(context.unread.get(), path,
                         [&] { return fileSystemOf(path, context).fileInfo(path, context); });
}

std::optional<EntryInfo> entryInfo(const std::string& path, const Context& context) {
    return notingFailure(context.unread.get(), path,
                         [&] { return fileSystemOf(path, context).entryInfo(path, context); });
}

FolderListing listFolder(const std::string& path, const Context& context) {
    return notingFailure(context.unread.get(), path,
                         [&] { return fileSystemOf(path, context).listFolder(path, context); });
}

std::vector<std::string> listNames(const std::string& path, const Context& context) {
    return notingFailure(context.unread.get(), path,
                         [&] { return fileSystemOf(path, context).listNames(path, context); });
}

OpenFile openFile(const std::string& path, const Context& context) {
    return notingFailure(context.unread.get(), path,
                         [&] { return fileSystemOf(path, context).openFile(path, context); });
}

std::string canonicalPath(const std::string& path, const Context& context) {
    return fileSystemOf(path, context).canonicalPath(path);
}

bool mayBeSameFile(const std::string& first, const std::string& second, const Context& context) {
    const FileInfo a = fileInfo(first, context);
    const FileInfo b = fileInfo(second, context);
    if (a.id == b.id)
        return true;
    // Each machine that mounts a shared disk gives it a device number of its own.
    if (hostRootOf(first) != hostRootOf(second) && a.type == FileType::Regular && a.size == b.size &&
        a.modifiedNs == b.modifiedNs && (a.id.inode == b.id.inode || fileName(first) == fileName(second)))
        return true;
    if (remoteRootLength(first) == 0 || remoteRootLength(second) == 0)
        return false;
    // Two remotes can lead to one file, which has no inode to tell by.
    return a.size == b.size && a.modifiedNs == b.modifiedNs && fileName(first) == fileName(second) &&
           rootOf(first) != rootOf(second);
}

bool createFolder(const std::string& path, const Context& context) {
    return fileSystemOf(path, context).createFolder(path, context);
}

void createFolders(const std::string& path, const Context& context) {
    fileSystemOf(path, context).createFolders(path);
}

void syncFolder(const std::string& path, const Context& context) {
    fileSystemOf(path, context).syncFolder(path);
}

void moveReplacing(const std::string& from, const std::string& to, const Context& context) {
    fileSystemOf(to, context).move(from, to, context);
}

void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context) {
    fileSystemOf(to, context).moveWithoutReplacing(from, to, context);
}

void deleteTree(const std::string& path, const Context& context) {
    fileSystemOf(path, context).deleteTree(path, context);
}

void discardTree(const std::string& path, const Context& context) {
    try {
        deleteTree(path, context.unstoppable());
    } catch (const Error&) {
        // What stays behind is less harm than a second error.
    }
}

bool deleteEmptyFolder(const std::string& path, const Context& context) {
    return fileSystemOf(path, context).deleteEmptyFolder(path, context);
}

} // namespace cairn
