#include "core/storage/local/local_file_system.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/storage/local/posix.h"
#include "core/storage/path.h"
#include "core/storage/unread_paths.h"
#include "core/storage/watch/file_dependencies.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cairn {
namespace {

/// `pread` rather than `mmap`, which raises SIGBUS when a trainer truncates the file.
class FileSource final : public ByteSource {
public:
    FileSource(Descriptor descriptor, std::string path, std::uint64_t size, std::shared_ptr<UnreadPaths> unread)
        : ByteSource(size), descriptor_(std::move(descriptor)), path_(std::move(path)), unread_(std::move(unread)) {}

private:
    static constexpr std::uint64_t windowBytes = 128 * 1024;

    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        notingFailure(unread_.get(), path_, [&] { readThroughWindow(offset, out); });
    }

    /// Headers are read in many small pieces that lie close together, so on a slow disk one call fetches them all.
    void readThroughWindow(std::uint64_t offset, std::span<char> out) {
        const bool isInWindow = offset >= windowStart_ && rangeFits(offset - windowStart_, out.size(), window_.size());
        if (!isInWindow && (out.size() >= windowBytes || !isDiskSlow()))
            return readExactly(offset, out);
        if (!isInWindow) {
            std::string fresh(std::min(windowBytes, size()), '\0');
            const std::uint64_t start = std::min(offset, size() - fresh.size());
            try {
                readExactly(start, fresh);
            } catch (const Error&) {
                // The fault may lie in bytes that nobody has asked for.
                return readExactly(offset, out);
            }
            window_ = std::move(fresh);
            windowStart_ = start;
        }
        window_.copy(out.data(), out.size(), offset - windowStart_);
    }

    void readExactly(std::uint64_t offset, std::span<char> out) const {
        while (!out.empty()) {
            const DiskCall call(out.size());
            const ssize_t count = ::pread(descriptor_.number(), out.data(), out.size(), static_cast<off_t>(offset));
            if (count < 0 && errno == EINTR)
                continue;
            if (count < 0)
                throwSystemError(path_);
            if (count == 0)
                throw Error(ErrorCode::Changed, "the file shrank while it was being read", path_);
            offset += static_cast<std::uint64_t>(count);
            out = out.subspan(static_cast<std::size_t>(count));
        }
    }

    Descriptor descriptor_;
    std::string path_;
    std::shared_ptr<UnreadPaths> unread_;
    std::string window_;
    std::uint64_t windowStart_ = 0;
};

/// Costs a system call only for links, and on file systems whose listings carry no types.
FolderEntry describe(int folder, const dirent& raw) {
    FolderEntry entry{raw.d_name, FileType::Missing, raw.d_type == DT_LNK};
    struct stat status {};
    if (raw.d_type == DT_UNKNOWN && ::fstatat(folder, raw.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        entry.isLink = S_ISLNK(status.st_mode);
    if (raw.d_type == DT_REG)
        entry.type = FileType::Regular;
    else if (raw.d_type == DT_DIR)
        entry.type = FileType::Folder;
    else if (::fstatat(folder, raw.d_name, &status, 0) == 0)
        entry.type = toInfo(status).type;
    return entry;
}

template <class Visit>
FileId readFolder(const std::string& path, Visit visit, const Context& context) {
    const std::unique_ptr<DIR, void (*)(DIR*)> folder(onDisk([&] { return ::opendir(path.c_str()); }),
                                                      [](DIR* open) { ::closedir(open); });
    struct stat status {};
    if (!folder || ::fstat(::dirfd(folder.get()), &status) != 0)
        throwSystemError(path);
    noteDependency(path, toInfo(status), context);
    for (;;) {
        errno = 0;
        const dirent* raw = ::readdir(folder.get());
        if (raw == nullptr && errno != 0)
            throwSystemError(path);
        if (raw == nullptr)
            return toInfo(status).id;
        if (const std::string_view name = raw->d_name; name != "." && name != "..")
            visit(::dirfd(folder.get()), *raw);
    }
}

class LocalFileSystem final : public FileSystem {
public:
    bool holds(std::string_view /*path*/, const Context& /*context*/) override { return true; }
    Capabilities capabilities() const override { return {.hasTrash = true, .writesInPlace = true, .showsLinks = true}; }

    FileInfo fileInfo(const std::string& path, const Context& context) override {
        struct stat status {};
        const bool exists = onDisk([&] { return ::stat(path.c_str(), &status); }) == 0;
        if (!exists && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENAMETOOLONG)
            throwSystemError(path);
        const FileInfo info = exists ? toInfo(status) : FileInfo();
        noteDependency(path, info, context);
        return info;
    }

    std::optional<EntryInfo> entryInfo(const std::string& path, const Context& /*context*/) override {
        struct stat status {};
        if (onDisk([&] { return ::lstat(path.c_str(), &status); }) == 0)
            return EntryInfo{toInfo(status), S_ISLNK(status.st_mode), status.st_nlink};
        if (errno != ENOENT && errno != ENOTDIR)
            throwSystemError(path);
        return std::nullopt;
    }

    FolderListing listFolder(const std::string& path, const Context& context) override {
        FolderListing listing;
        const auto add = [&](int folder, const dirent& raw) { listing.entries.push_back(describe(folder, raw)); };
        listing.id = readFolder(path, add, context);
        std::ranges::sort(listing.entries, naturalLess, &FolderEntry::name);
        return listing;
    }

    std::vector<std::string> listNames(const std::string& path, const Context& context) override {
        std::vector<std::string> names;
        const auto add = [&](int /*folder*/, const dirent& raw) { names.emplace_back(raw.d_name); };
        readFolder(path, add, context);
        return names;
    }

    OpenFile openFile(const std::string& path, const Context& context) override {
        Descriptor descriptor(
            onDisk([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); }));
        struct stat status {};
        if (descriptor.number() < 0 || ::fstat(descriptor.number(), &status) != 0) {
            const int number = errno;
            if (const auto target = number == ENOENT || number == ELOOP ? linkTarget(path) : std::nullopt)
                throw Error(ErrorCode::DanglingLink, "a dangling link to " + *target, path);
            throwSystemError(path, number);
        }
        const FileInfo info = toInfo(status);
        noteDependency(path, info, context);
        if (info.type == FileType::Folder)
            throw Error(ErrorCode::Unsupported, "a folder, not a file", path);
        if (info.type == FileType::Special)
            throw Error(ErrorCode::Unsupported, "a pipe, socket or device, not a regular file", path);
        return {std::make_shared<FileSource>(std::move(descriptor), path, info.size, context.unread), info};
    }

    std::string canonicalPath(const std::string& path) override {
        std::error_code failure;
        const auto resolved = std::filesystem::canonical(path, failure);
        return failure ? path : resolved.string();
    }

    bool createFolder(const std::string& path, const Context& /*context*/) override {
        if (::mkdir(path.c_str(), 0777) == 0)
            return true;
        if (errno != EEXIST)
            throwSystemError(path);
        return false;
    }

    void createFolders(const std::string& path) override {
        if (fileInfo(path, localOnly).type != FileType::Missing)
            return;
        if (!isOneOf(fileName(path), {".", ".."}))
            createFolders(parentPath(path));
        createFolder(path, localOnly);
        syncFolder(parentPath(path));
    }

    void syncFolder(const std::string& path) override {
        const Descriptor folder = openFolder(path);
        // Some network file systems cannot sync a folder, and make its changes durable by themselves.
        if (folder.number() < 0 || (::fsync(folder.number()) != 0 && errno != EINVAL))
            throwSystemError(path);
    }

    void move(const std::string& from, const std::string& to, const Context& /*context*/) override {
        requireSuccess(::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), 0), to);
    }

    void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context) override {
        if (onDisk([&] { return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE); }) == 0)
            return;
        if (errno != EINVAL && errno != ENOSYS)
            throwSystemError(errno == EEXIST ? to : from);
        // NFS lacks the flag.
        if (entryInfo(to, context))
            throwSystemError(to, EEXIST);
        move(from, to, context);
    }

    void deleteTree(const std::string& path, const Context& context) override {
        const auto entry = entryInfo(path, context);
        if (!entry)
            return;
        if (entry->file.type != FileType::Folder)
            return requireSuccess(onDisk([&] { return ::unlink(path.c_str()); }), path);
        const std::vector<FolderEntry> inner = listFolder(path, context).entries;
        overlapWaits(inner.size(), [&](std::size_t i) { deleteTree(joinPath(path, inner[i].name), context); });
        requireSuccess(::rmdir(path.c_str()), path);
    }

    bool deleteEmptyFolder(const std::string& path, const Context& /*context*/) override {
        if (::rmdir(path.c_str()) == 0 || errno == ENOENT)
            return true;
        if (errno != ENOTEMPTY && errno != EEXIST)
            throwSystemError(path);
        return false;
    }
};

} // namespace

FileSystem& localFileSystem() {
    static LocalFileSystem stateless;
    return stateless;
}

std::optional<std::string> linkTarget(const std::string& path) {
    std::error_code failure;
    const auto target = std::filesystem::read_symlink(path, failure);
    return failure ? std::nullopt : std::optional(target.string());
}

} // namespace cairn
