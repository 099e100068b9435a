#include "core/ops/remove/named_targets.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/frameworks/registry.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan.h"
#include "core/storage/ancestors.h"
#include "core/storage/file_system.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// The slash that a shell adds after a link to a folder does not make the path that of the link's target.
std::string withFoldersResolved(std::string path, const Context& context) {
    while (path.size() > 1 && path.ends_with('/') && !path.ends_with("://"))
        path.pop_back();
    const std::string_view name = fileName(path);
    if (name.empty() || name == "." || name == "..")
        return canonicalPath(path, context);
    return joinPath(canonicalPath(parentPath(path), context), name);
}

/// Seen on its own, a component of a pipeline looks like a run, and a checkpoint's file like a checkpoint.
void requireNoPartOfCheckpoint(const std::string& path, const Context& context) {
    WalkState state{allFrameworks(), context.silent()};
    const std::unique_ptr<Folder> parent = Folder::open(parentPath(path), state);
    const std::optional<FolderFamily> family = parent ? folderFamily(*parent) : std::nullopt;
    if (!family)
        return;
    const bool isStep = !family->isPublished && std::ranges::any_of(fileName(parent->path()), isDigit);
    if (fileInfo(path, context).type == FileType::Folder ||
        (isStep && std::ranges::count(claimStandardFiles(*parent, family->framework->name).files, path,
                                      &CheckpointFile::path) > 0))
        throw Error(ErrorCode::Usage, "it is a part of the checkpoint " + parent->path(), path);
}

/// Whether the folder is the run's, or holds nothing but the way to it, as a Lightning experiment with one version
/// does.
bool isFolderOf(const Run& run, std::string folder, const Context& context) {
    while (folder != run.path && folder != run.home) {
        std::vector<std::string> names = listNames(folder, context);
        std::erase_if(names, isCairnsOwnName);
        if (names.size() != 1)
            return false;
        folder = joinPath(folder, names.front());
        if (!isAtOrBelow(run.path, folder))
            return false;
    }
    return true;
}

} // namespace

NamedTarget findNamedTarget(const std::string& path, const Context& context) {
    NamedTarget target{withFoldersResolved(path, context)};
    if (!entryInfo(target.path, context))
        throw notFound(path, context);
    const ScanResult scanned = scan(target.path, allFrameworks(), {.listsEmptyRuns = true}, context.silent());
    if (!scanned.errors.empty())
        throw Error(scanned.errors.front());
    for (const RunPtr& run : scanned.runs) {
        const Checkpoint* row = run->find(target.path);
        // The scan answers with the whole checkpoint where one rank's file is named.
        if (row == nullptr && run->checkpoints.size() == 1 && !run->checkpoints.front().isFolder &&
            std::ranges::count(run->checkpoints.front().files, target.path, &CheckpointFile::path) > 0) {
            row = &run->checkpoints.front();
            target.path = row->path;
        }
        if (row != nullptr && row->path != run->path) {
            if (!row->isFolder && row->linkTarget.empty())
                requireNoPartOfCheckpoint(target.path, context);
            target.run = run;
            target.checkpoint = row;
            return target;
        }
    }
    std::vector<RunPtr> runs = findContenders(scanned.runs).runs;
    if (runs.empty())
        std::ranges::copy_if(scanned.runs, std::back_inserter(runs),
                             [](const RunPtr& run) { return !run->dumps.empty(); });
    if (runs.size() > 1)
        throw Error(ErrorCode::Usage, "it holds " + formatCount(runs.size(), "run"), path, {Remedy::NameOneRun});
    const bool isFolder = fileInfo(target.path, context).type == FileType::Folder;
    if (runs.empty() || !isFolder)
        throw Error(ErrorCode::Usage, "it is no checkpoint or run", path);
    if (!isFolderOf(*runs.front(), target.path, context))
        throw Error(ErrorCode::Usage, "it is no run, though it holds " + runs.front()->path, path,
                    {Remedy::NameOneRun});
    requireNoPartOfCheckpoint(target.path, context);
    target.run = runs.front();
    target.inside = scanned.runs;
    return target;
}

} // namespace cairn
