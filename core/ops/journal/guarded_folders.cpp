#include "core/ops/journal/guarded_folders.h"

#include "core/base/text.h"
#include "core/runs/scan/folder.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "core/storage/rclone/address.h"

#include <algorithm>

namespace cairn {
namespace {

bool isNamedByAccelerate(const FolderEntry& entry) {
    constexpr std::string_view prefix = "checkpoint_";
    return entry.type == FileType::Folder && entry.name.starts_with(prefix) &&
           parseInteger(entry.name.substr(prefix.size()));
}

/// accelerate takes every entry of its `checkpoints` folder for a checkpoint, and parses a number from the name. The
/// folder may have another name behind a link, and is then known by what its checkpoints hold.
bool allowsNoStrayEntry(const std::string& folder) {
    const bool hasUsualName = fileName(folder) == "checkpoints" || fileName(canonicalPath(folder)) == "checkpoints";
    const auto isRandomState = [](const FolderEntry& entry) { return entry.name.starts_with("random_states_"); };
    return std::ranges::any_of(entriesOrNone(folder), [&](const FolderEntry& entry) {
        if (!isNamedByAccelerate(entry))
            return false;
        return hasUsualName || std::ranges::any_of(entriesOrNone(joinPath(folder, entry.name)), isRandomState);
    });
}

bool isHubCacheFolder(const std::string& folder) {
    if (!isOneOf(fileName(folder), {"snapshots", "blobs"}))
        return false;
    const std::string parent = parentPath(folder);
    const std::string_view repository = fileName(parent);
    const std::size_t separator = repository.find("--");
    if (separator != std::string_view::npos &&
        isOneOf(repository.substr(0, separator), {"models", "datasets", "spaces", "kernels"}))
        return true;
    return entryInfo(joinPath(folder, ".huggingface-shared-blobs")).has_value();
}

} // namespace

std::optional<std::string> hostForOwnFiles(const std::string& folder) {
    if (!allowsNoStrayEntry(folder))
        return folder;
    for (const std::string& above : foldersAbove(folder)) {
        if (fileInfo(above).id.device != fileInfo(folder).id.device || !isWritable(above))
            break;
        if (!allowsNoStrayEntry(above))
            return above;
    }
    return std::nullopt;
}

bool isInHubCache(const std::string& path) {
    if (isRemote(path))
        return false;
    const std::string real = joinPath(canonicalPath(parentPath(path)), fileName(path));
    return std::ranges::any_of(leadingFolders(real), isHubCacheFolder);
}

void requireOutsideHubCache(const std::string& path) {
    if (isInHubCache(path))
        throw Error(ErrorCode::Denied,
                    "it lies in Hugging Face's cache, where every program expects the Hub's own files, and which "
                    "`hf cache` can clear",
                    path, {Remedy::ResaveAsCopy});
}

} // namespace cairn
