/// One interface for every kind of storage, and the functions through which the rest of Cairn uses it.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/storage/file_info.h"

#include <optional>

namespace cairn {

/// Code outside core/storage asks these, and never which kind of storage a path is on.
struct Capabilities {
    /// Renaming is instant and atomic, so a change can go through the journal and be undone.
    bool hasTrash = false;
    /// Files can be written where they are to stay. Otherwise they are made on this machine, and then `put`.
    bool writesInPlace = false;
    /// `linkTarget` and `canonicalPath` see through links. Otherwise `linksBelow` can only tell where they are.
    bool showsLinks = false;
    /// Each call waits for a network, and can fail for reasons that say nothing about the file.
    bool isSlow = false;
};

/// Whether what is deleted goes on taking space.
enum class Versioning : std::uint8_t { None, KeepsVersions, Unknown };

/// Safe from several threads at once. The functions below this class say what its calls promise.
class FileSystem {
public:
    virtual ~FileSystem() = default;

    /// Whether a path is one of its own.
    virtual bool holds(std::string_view path, const Context& context) = 0;
    virtual Capabilities capabilities() const = 0;

    virtual FileInfo fileInfo(const std::string& path, const Context& context) = 0;
    virtual std::optional<EntryInfo> entryInfo(const std::string& path, const Context& context) = 0;
    virtual FolderListing listFolder(const std::string& path, const Context& context) = 0;
    virtual std::vector<std::string> listNames(const std::string& path, const Context& context) = 0;
    virtual OpenFile openFile(const std::string& path, const Context& context) = 0;
    virtual std::string canonicalPath(const std::string& path) = 0;
    virtual bool createFolder(const std::string& path, const Context& context) = 0;
    virtual void createFolders(const std::string& path) = 0;
    virtual void syncFolder(const std::string& path) = 0;
    virtual void move(const std::string& from, const std::string& to, const Context& context) = 0;
    virtual void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context) = 0;
    virtual void deleteTree(const std::string& path, const Context& context) = 0;
    virtual bool deleteEmptyFolder(const std::string& path, const Context& context) = 0;

    // The rest matter only to storage that caches or lacks a capability, so by default they do nothing.

    /// Lists all that lies below a path anew, in as few requests as it can.
    virtual void listAhead(const std::string& /*path*/, const Context& /*context*/) {}
    /// The next question about the path, or anything above or below it, is not answered from memory.
    virtual void forget(const std::string& /*path*/) {}
    /// The links that `linkTarget` does not show. Throws where they cannot be known.
    virtual std::vector<std::string> linksBelow(const std::string& /*folder*/, const Context& /*context*/) {
        return {};
    }
    virtual Versioning versioning(const std::string& /*path*/, const Context& /*context*/) { return Versioning::None; }
    /// Moves a file of this machine over what is there, whole or not at all. With `keepsTime`, it keeps its
    /// modification time where the storage has times other than those of uploads.
    virtual void put(const std::string& localPath, const std::string& path, bool /*keepsTime*/,
                     const Context& context) {
        move(localPath, path, context);
    }
    /// The time that programs beside the files see for a folder, where that differs from `fileInfo`'s.
    virtual std::optional<std::int64_t> ownFolderTime(const std::string& /*path*/, const Context& /*context*/) {
        return {};
    }
    /// In whole seconds. Throws where the time does not stick.
    virtual void setOwnFolderTime(const std::string& /*path*/, std::int64_t /*nanoseconds*/,
                                  const Context& /*context*/) {}
};

/// The remotes that rclone reaches. Nothing is started before a path needs it, and all ends with the last owner.
std::shared_ptr<FileSystem> makeRemotes();
/// The context of a new job that can reach these remotes. Its network failures are its own.
Context withRemotes(Context context, std::shared_ptr<FileSystem> remotes);

/// The same context, reaching the files that ssh:// names as well.
Context withHosts(Context context, std::shared_ptr<FileSystem> hosts);

/// Throws for a remote path that the context cannot reach, so that none is ever taken for a local one.
FileSystem& fileSystemOf(std::string_view path, const Context& context);
Capabilities capabilitiesOf(std::string_view path, const Context& context);
/// Whether a path is spelled like a remote one, but names no remote and so is on this machine.
bool onlyLooksRemote(std::string_view path, const Context& context);
/// The error for a path that does not exist, with a hint where it only looks remote.
Error notFound(const std::string& path, const Context& context);

/// Throws only where the answer cannot be known, as below a denied folder.
FileInfo fileInfo(const std::string& path, const Context& context);
/// Nothing where the path does not exist.
std::optional<EntryInfo> entryInfo(const std::string& path, const Context& context);
FolderListing listFolder(const std::string& path, const Context& context);
/// In no order, and without looking at any entry.
std::vector<std::string> listNames(const std::string& path, const Context& context);
/// The text of a symbolic link on this machine, or nothing for any other path.
std::optional<std::string> linkTarget(const std::string& path);
/// Refuses anything but a regular file, without blocking on a FIFO. The source serves the context's job.
OpenFile openFile(const std::string& path, const Context& context);
/// Absolute, with links resolved; `path` itself where that fails.
std::string canonicalPath(const std::string& path, const Context& context);

/// True for two names of one file, and also where that cannot be ruled out.
bool mayBeSameFile(const std::string& first, const std::string& second, const Context& context);

// None of these follows a link at the end of its path.

/// Returns false where the path exists already. A remote's folders are only made by the first file in them.
bool createFolder(const std::string& path, const Context& context);
/// With those above it, durably.
void createFolders(const std::string& path, const Context& context);
/// Makes the creation, renaming and deletion of its entries durable.
void syncFolder(const std::string& path, const Context& context);
/// `from` is on the same storage as `to`, or on this machine.
void moveReplacing(const std::string& from, const std::string& to, const Context& context);
/// Fails with `Exists` rather than replace anything.
void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context);
/// Does nothing where the path is gone.
void deleteTree(const std::string& path, const Context& context);
/// The same for clearing up, where a stop must not end it and an error would only hide the one that matters.
void discardTree(const std::string& path, const Context& context);
/// Returns false where the folder holds something.
bool deleteEmptyFolder(const std::string& path, const Context& context);

} // namespace cairn
