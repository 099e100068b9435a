/// The folders of accelerate's `save_state`.
#include "core/frameworks/accelerate.h"

#include "core/base/text.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view randomStates = "random_states_*";

/// It takes every entry of its `checkpoints` folder for a checkpoint, and parses a number from the name. The folder
/// may have another name behind a link, and is then known by what its checkpoints hold.
bool allowsNoStrayEntry(const std::string& folder, const Context& context) {
    const bool hasUsualName =
        fileName(folder) == "checkpoints" || fileName(canonicalPath(folder, context)) == "checkpoints";
    const auto isRandomState = [](const FolderEntry& entry) { return fitsPattern(entry.name, randomStates); };
    return std::ranges::any_of(entriesOrNone(folder, context), [&](const FolderEntry& entry) {
        if (entry.type != FileType::Folder || !fitsPattern(entry.name, "checkpoint_#"))
            return false;
        return hasUsualName || std::ranges::any_of(entriesOrNone(joinPath(folder, entry.name), context), isRandomState);
    });
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    takeStepsFromFolderNames(run);
}

} // namespace

void takeStepsFromFolderNames(Run& run) {
    for (Checkpoint& row : run.checkpoints) {
        const std::vector<std::string_view> parts = split(row.name, '-');
        if (row.isFolder && !row.step && parts.size() > 1 && parts[0] == "checkpoint")
            row.step = parseInteger(parts[1]);
    }
}

Framework accelerateFramework() {
    Framework accelerate{"accelerate"};
    accelerate.saveMarkers = {randomStates};
    accelerate.complete = complete;
    accelerate.isBorrowedFrom = true;
    accelerate.files = {{.pattern = "random_states", .role = FileRole::State, .isStem = true},
                        {.pattern = "custom_checkpoint", .role = FileRole::State, .isStem = true}};
    accelerate.allowsNoStrayEntry = allowsNoStrayEntry;
    return accelerate;
}

} // namespace cairn
