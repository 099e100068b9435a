/// Telling a data set from checkpoints with an unusual suffix, without opening every file.
#pragma once

#include "core/runs/scan/folder.h"

namespace cairn {

/// Where a folder has hundreds of files with one unknown suffix, a few of them stand for the rest.
class DataFiles {
public:
    DataFiles(const Folder& folder, std::span<const FolderEntry> entries);

    /// Whether a file is one of many that hold no tensors. One that is named like a checkpoint never is.
    bool holds(std::string_view name) const;

private:
    std::set<std::string> suffixes_;
};

} // namespace cairn
