#include "library/savers/earlier_run.h"

#include "core/base/text.h"
#include "core/runs/scan/folder.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "library/savers/publishing.h"

#include <fmt/format.h>

namespace cairn {
namespace {

bool isEpochName(std::string_view name) {
    constexpr std::string_view prefix = "epoch_";
    return name.starts_with(prefix) && name.ends_with(".pkl") && parseInteger(fileStem(name).substr(prefix.size()));
}

/// Relative to `root`. Whatever else lies in `train` is the user's, and may well be a data set.
std::vector<std::string> guardCheckpoints(const std::string& root, const Context& context) {
    std::vector<std::string> paths;
    for (const FolderEntry& entry : entriesOrNone(joinPath(root, "train"), context)) {
        if (isEpochName(entry.name) || isOneOf(entry.name, {"earlystop.pkl", "last.pkl"}))
            paths.push_back(joinPath("train", entry.name));
    }
    return paths;
}

} // namespace

void setGuardFilesAside(const std::string& root, const Context& context) {
    std::vector<std::string> paths = guardCheckpoints(root, context);
    if (paths.empty())
        return;
    // `last.pkl` goes last, so that a start after a kill still knows that there is an earlier run.
    if (entryInfo(joinPath(root, "log/train.log"), context))
        paths.insert(paths.begin(), "log/train.log");
    std::string aside;
    for (int version = 0; aside.empty() || !createFolder(aside, context); ++version)
        aside = joinPath(root, fmt::format("run-v{}", version));
    for (const std::string& path : paths) {
        createParents(aside, path);
        moveWithoutReplacing(joinPath(root, path), joinPath(aside, path), context);
    }
    for (const std::string& folder : {joinPath(aside, "train"), aside, root})
        syncFolder(folder, context);
    warn(root + ": training starts afresh, so the files of the earlier run were moved to " + aside);
}

} // namespace cairn
