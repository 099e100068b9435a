/// Remembering how files were when a plan was made, and what deleting them would free.
#pragma once

#include "core/storage/file_system.h"

#include <functional>
#include <map>

namespace cairn {

/// Calls `visit` for a path and all that lies below it, without following links. It returns whether to enter a folder.
/// Folders that cannot be listed throw, unless `skipsDenied`.
void walkTree(const std::string& path, const std::function<bool(const std::string&, const EntryInfo&)>& visit,
              const Context& context, bool skipsDenied = false);

/// How a file, link or whole folder was at one moment, so that any later change shows.
class Stamp {
public:
    Stamp() = default;
    /// Empty where the path does not exist.
    Stamp(const std::string& path, const Context& context);

    /// By path. The first is the stamped path itself.
    const std::map<std::string, EntryInfo>& entries() const { return entries_; }
    const std::string& path() const { return path_; }
    /// Throws `Changed` unless every size, time and inode is as it was.
    void requireUnchanged(const Context& context) const;

private:
    std::string path_;
    std::map<std::string, EntryInfo> entries_;
};

/// Adds up what deleting files would free. A file with several hard links counts once, when the last of them goes.
class FreedBytes {
public:
    /// Returns what these add to the total.
    std::uint64_t add(const Stamp& stamp);
    std::uint64_t total() const { return total_; }

private:
    std::map<FileId, std::uint64_t> namesSeen_;
    std::uint64_t total_ = 0;
};

} // namespace cairn
