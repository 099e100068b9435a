/// How much each run's folder holds, and when it was last written to.
#pragma once

#include "core/runs/run.h"
#include "core/storage/network.h"

namespace cairn {

/// Numbers for folders, which are looked up by how their paths are spelled.
class FolderIndex {
public:
    void add(std::string_view folder, std::size_t number);
    std::optional<std::size_t> at(std::string_view folder) const;
    /// That of the nearest folder above the path.
    std::optional<std::size_t> above(std::string_view path) const;

private:
    std::map<std::string, std::size_t, std::less<>> numbers_;
};

struct FolderUse {
    std::uint64_t bytes = 0;     ///< With the trash, and with the runs that lie inside.
    std::int64_t modifiedNs = 0; ///< Without either, and without hidden files.
    std::string warning;         ///< Why `bytes` is too low, or "".
};

/// Each run's home, or its path where several share that home.
std::vector<std::string> foldersOf(std::span<const RunPtr> runs);
/// All that a folder holds, or the size of a file.
FolderUse measureFolder(const std::string& path, const Context& context);
/// Looks at each file once, however the runs are nested. Links are not followed, and hard links count once in a run.
std::vector<FolderUse> measureFolders(std::span<const RunPtr> runs, ParallelLoop forEach, const Context& context);

} // namespace cairn
