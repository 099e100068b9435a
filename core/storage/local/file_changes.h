/// The changes that only a disk of this machine allows. None of them follows a link at the end of its path.
#pragma once

#include "core/storage/local/posix.h"

#include <set>

namespace cairn {

/// A file that did not exist before.
class NewFile {
public:
    explicit NewFile(std::string path);

    /// Safe from several threads at once.
    void write(std::uint64_t offset, std::string_view bytes) const;
    void sync() const;

private:
    std::string path_;
    Descriptor descriptor_;
};

/// Creates, writes and syncs.
void writeNewFile(const std::string& path, std::string_view bytes);
/// Creates the file if need be, and does not sync it.
void appendToFile(const std::string& path, std::string_view bytes);
/// An empty file that only its owner can read, unless there is one already.
void createPrivateFile(const std::string& path);
/// The missing folders between `root` and a path below it.
void createParents(const std::string& root, const std::string& relative);
void createLink(const std::string& target, const std::string& path);
void createHardLink(const std::string& original, const std::string& path);
/// Makes all that was written to its file system durable, which for many files is quicker than one by one.
void syncFileSystem(const std::string& folder);
/// Returns false where only the owner may.
bool setModified(const std::string& path, std::int64_t nanoseconds);
/// The permissions, and the owner where that is allowed.
void copyAccess(const std::string& from, const std::string& to);

/// Keeps other Cairns on this machine out of a folder, and of those above and below it. It writes nothing, so it
/// works on a full disk, and it ends with the process.
class FolderLock {
public:
    /// Throws `Busy` rather than wait.
    explicit FolderLock(const std::string& path);

private:
    std::vector<Descriptor> held_;
};

/// The canonical paths below a folder that processes on this machine have open for writing, as far as is visible.
std::set<std::string> filesBeingWritten(const std::string& folder);
FileStatus fileStatus(const std::string& path);
/// False too where that cannot be found out.
bool isOwnedByUser(const std::string& path);
bool isWritable(const std::string& folder);
/// That this user may still write to its file system.
std::uint64_t freeBytes(const std::string& folder);

} // namespace cairn
