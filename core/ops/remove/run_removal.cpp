#include "core/ops/remove/run_removal.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/frameworks/registry.h"
#include "core/ops/journal/change_folder.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/prune/references.h"
#include "core/ops/remove/run_contents.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t mostNamedFiles = 4;
constexpr std::int64_t runningWithinNs = 600 * nanosecondsPerSecond;

void requireIdle(const Stamp& stamp, const Context& context) {
    if (capabilitiesOf(stamp.path(), context).writesInPlace) {
        if (const std::set<std::string> open = filesBeingWritten(stamp.path()); !open.empty())
            throw Error(ErrorCode::Busy, "a program has it open for writing", *open.begin());
    }
    for (const auto& [path, entry] : stamp.entries()) {
        const bool isCairns = contains(path.substr(stamp.path().size()), '/' + std::string(trashName));
        if (entry.file.type == FileType::Regular && !isCairns &&
            std::abs(nowNs() - entry.file.modifiedNs) < runningWithinNs)
            throw Error(ErrorCode::Busy, "it was written in the last ten minutes, so its run may still be training",
                        path);
    }
}

/// A pin on any file in the folder counts, whether or not the scan takes it for a checkpoint.
void requireNoPin(const NamedTarget& target, const Stamp& stamp, const Context& context) {
    ScanCache cache;
    requireUnpinned(target.path, cache, context);
    for (const auto& [path, entry] : stamp.entries()) {
        if (contains(path, joinPath(trashName, ".git/pins/")) || contains(path, "/.git/change-"))
            continue;
        if (entry.file.type == FileType::Folder && fileName(path) == trashName)
            std::ranges::for_each(changesIn(parentPath(path)), requireFinished);
        else if (!entry.isLink && (entry.file.type == FileType::Folder || entry.file.type == FileType::Regular))
            requireUnpinned(path, cache, context);
    }
}

void warnOfReferences(const NamedTarget& target, RemovalPlan& plan, const Context& context) {
    if (!capabilitiesOf(target.path, context).showsLinks)
        return;
    const std::vector<std::string> files = findNamingFilesAround(target.path, allFrameworks(), context);
    for (const Reference& reference : findReferences(files, target.inside, target.path, allFrameworks(), context))
        plan.warnings.push_back(fmt::format("{}: {}.", reference.checkpoint->path, reference.reason.text));
    const std::string above = parentPath(target.path);
    for (const FolderEntry& entry : entriesOrNone(above, context)) {
        const std::string link = joinPath(above, entry.name);
        if (entry.isLink && isAtOrBelow(canonicalPath(link, context), target.path))
            plan.warnings.push_back(fmt::format("{} links to what goes.", link));
    }
}

} // namespace

void addWholeRun(const NamedTarget& target, FreedBytes& freed, RemovalPlan& plan, const Context& context) {
    if (linkTarget(target.path))
        throw Error(ErrorCode::Usage, "it is a link, so name the folder that really holds the run", target.path);
    requireOutsideSharedCache(joinPath(target.path, "any"), context);
    Stamp stamp(target.path, context);
    const std::uint64_t device = fileInfo(parentPath(target.path), context).id.device;
    RemovedItem item{.path = target.path, .isRun = true};
    for (const auto& [path, entry] : stamp.entries()) {
        if (entry.file.type == FileType::Folder && entry.file.id.device != device)
            throw Error(ErrorCode::Denied, "another file system is mounted there", path);
    }
    const std::vector<std::string> others = requireOnlyRunFiles(target, stamp);
    item.otherFiles = others.size();
    for (const std::string& path : std::span(others).first(std::min(others.size(), mostNamedFiles)))
        item.examples.emplace_back(fileName(path));
    requireNoPin(target, stamp, context);
    requireIdle(stamp, context);
    for (const RunPtr& run : target.inside)
        item.checkpoints += run->modelCount();
    if (entryInfo(joinPath(target.run->path, trashName), context) ||
        entryInfo(joinPath(target.path, trashName), context))
        plan.warnings.push_back(target.path + " has a trash of its own, which goes with it.");
    warnOfReferences(target, plan, context);
    item.bytesFreed = freed.add(stamp);
    plan.items.push_back(std::move(item));
    plan.transaction.changes.push_back({std::move(stamp), {}});
}

} // namespace cairn
