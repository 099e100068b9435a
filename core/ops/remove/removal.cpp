#include "core/ops/remove/removal.h"

#include "core/base/display.h"
#include "core/ops/prune/prune.h"
#include "core/ops/remove/run_removal.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cairn {
namespace {

/// Each once, and without what another of them holds.
std::vector<NamedTarget> findTargets(std::span<const std::string> paths, const Context& context) {
    std::map<std::string, NamedTarget> byPath;
    for (const std::string& path : paths) {
        context.report(byPath.size(), paths.size());
        NamedTarget target = findNamedTarget(path, context);
        byPath.try_emplace(target.path, target);
    }
    std::vector<NamedTarget> targets;
    for (const auto& [path, target] : byPath) {
        const auto holdsIt = [&inner = path](const NamedTarget& outer) { return isAtOrBelow(inner, outer.path); };
        if (std::ranges::none_of(targets, holdsIt))
            targets.push_back(target);
    }
    return targets;
}

std::string folderHolding(std::span<const std::string> folders) {
    std::string common = folders.front();
    for (const std::string& folder : folders) {
        while (!isAtOrBelow(folder, common)) {
            if (parentPath(common).size() >= common.size())
                throw Error(ErrorCode::Usage, "these lie on different kinds of storage, so remove them separately");
            common = parentPath(common);
        }
    }
    return common;
}

void addCheckpoints(const std::string& runFolder, const std::vector<std::string>& paths, RemovalPlan& plan,
                    const Context& context) {
    PrunePlan own = PruneSurvey(runFolder).planRemoving(paths, context);
    for (const RunPlan& run : own.runs) {
        for (const PlanItem& item : run.items) {
            if (item.action == Action::Remove)
                plan.items.push_back({.path = item.checkpoint->path, .checkpoints = 1, .bytesFreed = item.bytesFreed});
        }
    }
    std::ranges::move(own.allWarnings(), std::back_inserter(plan.warnings));
    std::ranges::move(own.transaction.changes, std::back_inserter(plan.transaction.changes));
}

/// One trash takes it all, so that one undo brings it all back.
void requireOneTrash(std::span<const std::string> folders, const std::string& root, const Context& context) {
    if (!capabilitiesOf(root, context).hasTrash || folders.size() < 2)
        return;
    const std::uint64_t device = fileInfo(root, context).id.device;
    const auto isElsewhere = [&](const std::string& folder) { return fileInfo(folder, context).id.device != device; };
    if (!isWritable(root) || std::ranges::any_of(folders, isElsewhere))
        throw Error(ErrorCode::Usage, "no one trash can take them all, so remove them separately", root);
}

} // namespace

std::string RemovedItem::describeContents() const {
    const std::string names =
        fmt::format(" ({}{})", fmt::join(examples, ", "), examples.size() < otherFiles ? ", …" : "");
    return fmt::format("{} and {}{}", formatCount(checkpoints, "checkpoint"), formatCount(otherFiles, "other file"),
                       examples.empty() ? "" : names);
}

std::uint64_t Removals::bytesFreed() const {
    std::uint64_t total = 0;
    for (const RemovedItem& item : items)
        total += item.bytesFreed;
    return total;
}

std::string Removals::describeItems() const {
    const auto runs = static_cast<std::size_t>(std::ranges::count_if(items, &RemovedItem::isRun));
    std::string checkpoints = formatCount(items.size() - runs, "checkpoint");
    if (runs == 0)
        return checkpoints;
    return formatCount(runs, "run") + (runs == items.size() ? "" : " and " + checkpoints);
}

RemovalPlan planRemoval(std::span<const std::string> paths, const Context& context) {
    if (paths.empty())
        throw Error(ErrorCode::Usage, "no checkpoint or run is named");
    RemovalPlan plan{{}, {.title = "rm", .sparesPins = true}};
    std::map<std::string, std::vector<std::string>> checkpointsByRun;
    std::vector<std::string> folders;
    std::vector<std::string> parents;
    FreedBytes freed;
    for (const NamedTarget& target : findTargets(paths, context)) {
        parents.push_back(parentPath(target.path));
        if (target.checkpoint != nullptr) {
            checkpointsByRun[target.run->path].push_back(target.path);
        } else {
            addWholeRun(target, freed, plan, context);
            folders.push_back(parents.back());
        }
    }
    for (const auto& [folder, checkpoints] : checkpointsByRun) {
        addCheckpoints(folder, checkpoints, plan, context);
        folders.push_back(folder);
    }
    plan.folder = plan.transaction.root = folderHolding(folders);
    requireOneTrash(folders, plan.folder, context);
    for (const Change& change : plan.transaction.changes)
        parents.push_back(parentPath(change.target.path()));
    const std::string scope = folderHolding(parents);
    if (scope != plan.folder && isAtOrBelow(scope, plan.folder) && entryInfo(scope, context))
        plan.transaction.scope = scope;
    return plan;
}

} // namespace cairn
