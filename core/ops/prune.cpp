#include "core/ops/prune.h"

#include "core/io/clock.h"
#include "core/io/file_changes.h"
#include "core/io/path.h"
#include "core/io/read_context.h"
#include "core/io/remote/address.h"
#include "core/io/remote/failures.h"
#include "core/io/text.h"
#include "core/io/text_file.h"
#include "core/ops/best_k_file.h"
#include "core/ops/check.h"
#include "core/ops/links.h"
#include "core/ops/remote_changes.h"
#include "core/ops/remote_space.h"
#include "core/runs/best_k.h"
#include "core/runs/scan.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::int64_t slowestSaveNs = 600 * nanosecondsPerSecond;

/// A slash in a metric's name puts a checkpoint in folders of its own, which go with it.
std::string outermostOwnPath(const Checkpoint& checkpoint) {
    std::string path = checkpoint.path;
    for (auto levels = std::ranges::count(checkpoint.name, '/'); levels > 0 && listNames(parentPath(path)).size() == 1;
         --levels)
        path = parentPath(path);
    return path;
}

bool isAsScanned(const Checkpoint& checkpoint) {
    return std::ranges::all_of(checkpoint.files, [&](const CheckpointFile& file) {
        const FileInfo now = fileInfo(file.path);
        return now.size == file.bytes && now.modifiedNs <= checkpoint.modifiedNs;
    });
}

/// A folder that a trainer on another machine is still filling can be whole so far, but has fewer files than the rest.
bool looksUnfinished(const Checkpoint& checkpoint, const Run& run) {
    const auto& all = run.checkpoints;
    return checkpoint.isFolder && nowNs() - checkpoint.modifiedNs < slowestSaveNs &&
           &*std::ranges::max_element(all, {}, &Checkpoint::modifiedNs) == &checkpoint &&
           std::ranges::any_of(all,
                               [&](const Checkpoint& other) { return other.files.size() > checkpoint.files.size(); });
}

/// A run that was started inside a checkpoint's folder has no rows of its own, and must not go unseen.
bool holdsOtherCheckpoints(const Stamp& stamp) {
    const std::string& top = stamp.path();
    return std::ranges::any_of(stamp.entries(), [&](const auto& entry) {
        const std::string_view name = fileName(entry.first);
        return entry.first != top && (name == ".cairn" || name.starts_with("checkpoint-") || name.ends_with(".ckpt") ||
                                      (name == "trainer_state.json" && parentPath(entry.first) != top));
    });
}

/// DeepSpeed resumes from the folder that a text file names.
std::string taggedPath(const std::string& path) {
    return joinPath(parentPath(path), trimmed(readTextFile(path, 4096)));
}

} // namespace

PruneSurvey::PruneSurvey(const std::string& folder, const Task& task) : root_(folder) {
    if (const FileType type = fileInfo(folder).type; type != FileType::Folder && type != FileType::Missing)
        throw Error(ErrorCode::Usage, "not a folder; give the folder that holds the runs", folder);
    const NetworkWitness witness;
    ScanResult result = scan(folder, {}, task);
    std::ranges::copy_if(result.runs, std::back_inserter(runs_),
                         [](const RunPtr& run) { return !run->checkpoints.empty(); });
    for (const Error& error : result.errors)
        warnings_.emplace_back(error.what());
    for (const RunPtr& run : runs_) {
        task.throwIfStopped();
        survey(*run);
    }
    protectReferenced(task);
    if (isRemote(root_)) {
        protectRemoteLinks(task);
        witness.requireNoFailure();
    }
}

/// Where a link leads cannot be seen, so whatever looks just like it is taken for its target.
void PruneSurvey::protectRemoteLinks(const Task& task) {
    const auto looksOf = [](const FileInfo& info) { return std::tuple(info.type, info.size, info.modifiedNs); };
    for (const std::string& link : remoteLinksBelow(root_, task)) {
        const auto looks = looksOf(fileInfo(link));
        for (auto& [path, known] : known_) {
            const bool isTarget = std::ranges::any_of(
                known.stamp.entries(), [&](const auto& entry) { return looksOf(entry.second.file) == looks; });
            if (path == link || path.starts_with(link + '/') || link.starts_with(path + '/'))
                known.protections.push_back({Why::Link, "it is a link, holds one or lies behind one"});
            else if (isTarget)
                known.protections.push_back(
                    {Why::LinkTarget, std::string(relativePath(link, root_)) + " may link to it"});
        }
    }
}

void PruneSurvey::survey(const Run& run) {
    const std::string prefix = joinPath(root_, "");
    const std::string realRoot = canonicalPath(root_);
    const std::uint64_t device = fileInfo(root_).id.device;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        Known& known = known_[checkpoint.path];
        const auto protect = [&](Why why, std::string text) { known.protections.push_back({why, std::move(text)}); };
        try {
            if (checkpoint.status() != Status::Ok)
                continue;
            if (checkpoint.path == run.path || !checkpoint.path.starts_with(prefix) || checkpoint.path == prefix)
                protect(Why::Shared, "it shares its folder with the run's other files");
            else if (linkTarget(checkpoint.path))
                protect(Why::Link, "a link, which takes no space");
            else if (canonicalPath(checkpoint.path) != joinPath(realRoot, checkpoint.path.substr(prefix.size())))
                protect(Why::Outside, "it lies behind a link; prune the folder that really holds it");
            else if (fileInfo(checkpoint.isFolder ? checkpoint.path : parentPath(checkpoint.path)).id.device != device)
                protect(Why::Outside, "it lies on another file system; prune a folder on that one");
            else
                known.stamp = Stamp(outermostOwnPath(checkpoint));
            if (checkpoint.isFolder && holdsOtherCheckpoints(known.stamp))
                protect(Why::Shared, "it holds other checkpoints");
            if (!isAsScanned(checkpoint) || looksUnfinished(checkpoint, run))
                protect(Why::BeingWritten, "it may still be being written");
        } catch (const Error& error) {
            protect(Why::Unreadable, error.what());
        }
    }
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.linkTarget.empty())
            known_[checkpoint.linkTarget].protections.push_back({Why::LinkTarget, checkpoint.name + " links to it"});
    }
}

void PruneSurvey::protectReferenced(const Task& task) {
    std::map<std::string, Known*> byRealPath;
    for (auto& [path, known] : known_) {
        if (!known.stamp.entries().empty())
            byRealPath[canonicalPath(known.stamp.path())] = &known;
    }
    const auto protect = [&](std::string real, const std::string& from, const Reason& reason) {
        for (; (real.starts_with('/') || isRemote(real)) && real != parentPath(real); real = parentPath(real)) {
            const auto found = byRealPath.find(real);
            if (found != byRealPath.end() && !found->second->stamp.entries().contains(from) &&
                std::ranges::count(found->second->protections, reason.why, &Reason::why) == 0)
                found->second->protections.push_back(reason);
        }
    };
    for (const std::string& path : filesBeingWritten(root_))
        protect(path, "", {Why::BeingWritten, "a program has it open for writing"});
    const auto visit = [&](const std::string& path, const EntryInfo& entry) {
        task.throwIfStopped();
        const std::string name(relativePath(path, root_));
        for (const std::string& hop : entry.isLink ? hopsOf(path, root_) : std::vector<std::string>())
            protect(hop, path, {Why::LinkTarget, name + " links to it"});
        if (fileName(path) == "latest" && entry.file.type == FileType::Regular && entry.file.size <= 4096)
            protect(canonicalPath(taggedPath(path)), path, {Why::LinkTarget, name + " names it"});
        return fileName(path) != ".cairn";
    };
    walkTree(joinPath(root_, ""), visit, true);
}

const std::string& PruneSurvey::damageOf(const Checkpoint& checkpoint, const Task& task) {
    std::optional<std::string>& damage = known_.at(checkpoint.path).damage;
    if (!damage) {
        const Task own{task.stop, [&](Progress progress) { task.report(progress.done, checkpoint.bytes); }};
        FullRead().add(checkpoint.path, checkpoint.bytes).announce();
        const NetworkWitness witness;
        const Verdict verdict = checkCheckpoint(checkpoint, own);
        if (isRemote(root_))
            witness.requireNoFailure();
        damage = verdict.isSound() ? "" : verdict.findings.front().describeWithin(checkpoint.path);
    }
    return *damage;
}

void PruneSurvey::addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Task& task) {
    Known& known = known_.at(item.checkpoint->path);
    std::vector<Change> changes{{known.stamp, {}}};
    std::uint64_t newBytes = 0;
    if (slims) {
        const Slimming& slimming =
            known.slimming ? *known.slimming : known.slimming.emplace(planSlimming(*item.checkpoint));
        const std::string refusal = slimming.changes.empty() ? slimming.refusal : damageOf(*item.checkpoint, task);
        item.action = refusal.empty() ? Action::Slim : Action::Keep;
        if (!refusal.empty()) {
            item.reasons = {{Why::CannotSlim, "not slimmed: " + refusal}};
            return;
        }
        changes = slimming.changes;
        newBytes = slimming.newBytes;
    }
    for (Change& change : changes) {
        item.bytesFreed += freed.add(change.target);
        plan.transaction.changes.push_back(std::move(change));
    }
    item.bytesFreed -= std::min(item.bytesFreed, newBytes);
    plan.bytesFreed += item.bytesFreed;
}

void PruneSurvey::keepRecordsTrue(RunPlan& run, Transaction& transaction) const {
    const RecordedNames names(*run.run);
    const auto isRemoved = [&](const Checkpoint* checkpoint) {
        return checkpoint != nullptr &&
               run.items[static_cast<std::size_t>(checkpoint - run.run->checkpoints.data())].action == Action::Remove;
    };
    for (const std::string& path : bestKFilesOf(*run.run)) {
        try {
            Stamp stamp(path);
            BestKScores scores = readBestKFile(path);
            if (std::erase_if(scores, [&](const auto& entry) { return isRemoved(names.resolve(entry.first)); }) > 0)
                transaction.changes.push_back(writeBestKFile(std::move(stamp), scores));
        } catch (const Error& error) {
            run.warnings.push_back(std::string(error.what()) + ", so it is left as it is.");
        }
    }
    if (std::ranges::any_of(run.run->bestK, [&](const BestKEntry& entry) {
            return contains(entry.origin, "checkpoint") && isRemoved(names.resolve(entry.name));
        }))
        run.warnings.push_back(
            std::string(
                "The kept checkpoints' own records will still list removed ones. Before resuming, run `cairn repair`") +
            (isRemote(root_) ? " on a local copy" : "") + ", or Lightning goes on ranking against them.");
}

PrunePlan PruneSurvey::plan(const PruneRules& rules, const Task& task) {
    rules.requireValid();
    PrunePlan plan{{}, warnings_, 0, {root_, rules.slims ? "slim" : "prune", {}, {}}};
    FreedBytes freed;
    for (const RunPtr& run : runs_) {
        RunFacts facts{{}, [&](std::size_t index) { return damageOf(run->checkpoints[index], task); }, nowNs()};
        for (const Checkpoint& checkpoint : run->checkpoints)
            facts.protections.push_back(known_.at(checkpoint.path).protections);
        RunPlan& runPlan = plan.runs.emplace_back(retain(*run, rules, facts));
        if (rules.keepBest && std::ranges::none_of(run->checkpoints, [&](const Checkpoint& c) {
                return c.score(runPlan.run->monitor).has_value();
            }))
            runPlan.warnings.push_back("No checkpoint has " +
                                       (runPlan.run->monitor.empty() ? "a score" : runPlan.run->monitor) +
                                       ", so all are kept.");
        const std::size_t changesBefore = plan.transaction.changes.size();
        for (PlanItem& item : runPlan.items) {
            task.throwIfStopped();
            if (item.action == Action::Remove)
                addChanges(item, rules.slims, freed, plan, task);
        }
        if (plan.transaction.changes.size() == changesBefore)
            continue;
        for (const PlanItem& item : runPlan.items) {
            if (const Stamp& stamp = known_.at(item.checkpoint->path).stamp;
                !stamp.entries().empty() && std::ranges::any_of(item.reasons, fillsSlot, &Reason::why))
                plan.transaction.reliedOn.push_back(stamp);
        }
        keepRecordsTrue(runPlan, plan.transaction);
    }
    discountKeptVersions(plan);
    return plan;
}

} // namespace cairn
