/// What a file system says about a file or a folder.
#pragma once

#include "core/base/byte_source.h"

#include <compare>
#include <vector>

namespace cairn {

constexpr std::int64_t nanosecondsPerSecond = 1'000'000'000;

enum class FileType { Regular, Folder, Special, Missing };

/// Equal for every name of one file.
struct FileId {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    auto operator<=>(const FileId&) const = default;
};

/// Describes a link's target, so a dangling link is `Missing`.
struct FileInfo {
    FileType type = FileType::Missing;
    std::uint64_t size = 0;
    std::int64_t modifiedNs = 0;
    FileId id;
    bool operator==(const FileInfo&) const = default;
};

/// What only the file systems of this machine tell. Each is 0 where it is not known.
struct FileStatus {
    std::int64_t changedNs = 0;  ///< When its bytes or its attributes last changed, which no program can set.
    std::int64_t attributes = 0; ///< Changes with its mode, its owner and the number of its names.
    std::int64_t bornNs = 0;
};

/// Describes a link itself, as `Special`.
struct EntryInfo {
    FileInfo file;
    bool isLink = false;
    std::uint64_t hardLinks = 1;
};

struct FolderEntry {
    std::string name;
    FileType type = FileType::Missing; ///< Of the target, for a link.
    bool isLink = false;
};

struct FolderListing {
    FileId id;
    std::vector<FolderEntry> entries; ///< In natural order.
};

struct OpenFile {
    SourcePtr source;
    FileInfo info;
};

} // namespace cairn
