#include "core/ops/prune.h"

#include "core/io/ancestors.h"
#include "core/io/clock.h"
#include "core/io/file_changes.h"
#include "core/io/own_names.h"
#include "core/io/path.h"
#include "core/io/read_context.h"
#include "core/io/remote/address.h"
#include "core/io/remote/failures.h"
#include "core/io/text.h"
#include "core/ops/best_k_file.h"
#include "core/ops/check.h"
#include "core/ops/guarded_folders.h"
#include "core/ops/links.h"
#include "core/ops/references.h"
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
        return entry.first != top && (name == trashName || name.starts_with("checkpoint-") || name.ends_with(".ckpt") ||
                                      (name == "trainer_state.json" && parentPath(entry.first) != top));
    });
}

} // namespace

void PruneSurvey::take(const std::vector<NamePattern>& patterns, const Task& task) {
    if (const FileType type = fileInfo(root_).type; type != FileType::Folder && type != FileType::Missing)
        throw Error(ErrorCode::Usage, "not a folder; give the folder that holds the runs", root_);
    *this = PruneSurvey(root_);
    const NetworkWitness witness;
    ScanResult result = scan(root_, {{.patterns = patterns}}, task);
    std::ranges::copy_if(result.runs, std::back_inserter(runs_),
                         [](const RunPtr& run) { return !run->checkpoints.empty(); });
    for (const Error& error : result.errors)
        warnings_.emplace_back(error.what());
    for (const RunPtr& run : runs_) {
        for (const Checkpoint& checkpoint : run->checkpoints) {
            for (const CheckpointFile& file : checkpoint.files)
                owners_[file.path] += checkpoint.linkTarget.empty() ? 1 : 0;
        }
    }
    for (const RunPtr& run : runs_) {
        task.throwIfStopped();
        survey(*run);
    }
    protectReferenced(task);
    if (isRemote(root_)) {
        protectRemoteLinks(task);
        witness.requireNoFailure();
    }
    patterns_ = patterns;
}

/// Where a link leads cannot be seen, so whatever looks just like it is taken for its target.
void PruneSurvey::protectRemoteLinks(const Task& task) {
    const auto looksOf = [](const FileInfo& info) { return std::tuple(info.type, info.size, info.modifiedNs); };
    for (const std::string& link : remoteLinksBelow(root_, task)) {
        const auto looks = looksOf(fileInfo(link));
        for (auto& [path, known] : known_) {
            const bool isTarget = std::ranges::any_of(known.stamps, [&](const Stamp& stamp) {
                return std::ranges::any_of(stamp.entries(),
                                           [&](const auto& entry) { return looksOf(entry.second.file) == looks; });
            });
            if (path == link || path.starts_with(link + '/') || link.starts_with(path + '/'))
                known.protections.push_back({Why::Link, "it is a link, holds one or lies behind one"});
            else if (isTarget)
                known.protections.push_back(
                    {Why::LinkTarget, std::string(relativePath(link, root_)) + " may link to it"});
        }
    }
}

/// Stamps nothing where any of the checkpoint's files cannot safely be moved.
void PruneSurvey::stamp(const Checkpoint& checkpoint, const std::string& realRoot, std::uint64_t device) {
    Known& known = known_[checkpoint.path];
    const auto protect = [&](Why why, std::string text) { known.protections.push_back({why, std::move(text)}); };
    const std::string prefix = joinPath(root_, "");
    std::vector<std::string> paths{checkpoint.path};
    for (const CheckpointFile& file : checkpoint.files) {
        // External data that several graphs share stays for the others.
        if (!checkpoint.isFolder && file.path != checkpoint.path && owners_.at(file.path) == 1)
            paths.push_back(file.path);
    }
    if (!checkpoint.isFolder && owners_.at(checkpoint.path) > 1)
        return protect(Why::Shared, "another checkpoint needs it");
    if (!isRemote(root_) && isInHubCache(checkpoint.path))
        return protect(Why::Shared, "it lies in Hugging Face's cache, which every user of the model shares");
    for (const std::string& path : paths) {
        if (!path.starts_with(prefix) || path == prefix)
            return protect(Why::Shared, "it shares its folder with the run's other files");
        if (linkTarget(path))
            return protect(Why::Link, "a link, which takes no space");
        if (canonicalPath(path) != joinPath(realRoot, path.substr(prefix.size())))
            return protect(Why::Outside, "it lies behind a link; prune the folder that really holds it");
        if (fileInfo(checkpoint.isFolder ? path : parentPath(path)).id.device != device)
            return protect(Why::Outside, "it lies on another file system; prune a folder on that one");
    }
    paths.front() = outermostOwnPath(checkpoint);
    for (const std::string& path : paths)
        known.stamps.emplace_back(path);
    if (checkpoint.isFolder && holdsOtherCheckpoints(known.stamps.front()))
        protect(Why::Shared, "it holds other checkpoints");
}

void PruneSurvey::survey(const Run& run) {
    const std::string realRoot = canonicalPath(root_);
    const std::uint64_t device = fileInfo(root_).id.device;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        std::vector<Reason>& protections = known_[checkpoint.path].protections;
        if (!checkpoint.isWholeModel())
            continue;
        try {
            if (checkpoint.path == run.path)
                protections.push_back({Why::Shared, "it shares its folder with the run's other files"});
            else
                stamp(checkpoint, realRoot, device);
            if (!isAsScanned(checkpoint) || looksUnfinished(checkpoint, run))
                protections.push_back({Why::BeingWritten, "it may still be being written"});
        } catch (const Error& error) {
            protections.push_back({Why::Unreadable, error.what()});
        }
    }
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.linkTarget.empty())
            known_[checkpoint.linkTarget].protections.push_back({Why::LinkTarget, checkpoint.name + " links to it"});
    }
}

void PruneSurvey::protectReferenced(const Task& task) {
    std::map<std::string, std::pair<Known*, const Stamp*>> byRealPath;
    for (auto& [path, known] : known_) {
        for (const Stamp& stamp : known.stamps)
            byRealPath[canonicalPath(stamp.path())] = {&known, &stamp};
    }
    const auto protect = [&](const std::string& real, const std::string& from, const Reason& reason) {
        std::vector<std::string> holders = leadingFolders(real);
        holders.push_back(real);
        for (const std::string& holder : holders) {
            const auto found = byRealPath.find(holder);
            if (found == byRealPath.end())
                continue;
            const auto [known, stamp] = found->second;
            if (!stamp->entries().contains(from) &&
                std::ranges::count(known->protections, reason.why, &Reason::why) == 0)
                known->protections.push_back(reason);
        }
    };
    for (const std::string& path : filesBeingWritten(root_))
        protect(path, "", {Why::BeingWritten, "a program has it open for writing"});
    std::vector<std::string> namingFiles;
    const auto visit = [&](const std::string& path, const EntryInfo& entry) {
        task.throwIfStopped();
        if (entry.isLink) {
            for (const std::string& hop : hopsOf(path, root_))
                protect(hop, path, {Why::LinkTarget, std::string(relativePath(path, root_)) + " links to it"});
        }
        if (entry.file.type != FileType::Folder && mayNameCheckpoints(fileName(path)))
            namingFiles.push_back(path);
        return !isCairnsOwnName(fileName(path));
    };
    walkTree(joinPath(root_, ""), visit, true);
    if (!isRemote(root_))
        std::ranges::move(findNamingFilesAround(root_, task), std::back_inserter(namingFiles));
    for (const auto& [checkpoint, reason] : findReferences(namingFiles, runs_, root_, task)) {
        std::vector<Reason>& protections = known_.at(checkpoint->path).protections;
        if (std::ranges::count(protections, reason.why, &Reason::why) == 0)
            protections.push_back(reason);
    }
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
        const auto isUnreadable = [](const Finding& finding) { return finding.kind == ProblemKind::Unreadable; };
        known_.at(checkpoint.path).isUnjudged =
            !verdict.whyUnchecked.empty() || std::ranges::any_of(verdict.findings, isUnreadable);
        damage = verdict.isSound() ? "" : verdict.findings.front().describeWithin(checkpoint.path);
    }
    return *damage;
}

void PruneSurvey::addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Task& task) {
    Known& known = known_.at(item.checkpoint->path);
    std::vector<Change> changes;
    for (const Stamp& stamp : known.stamps)
        changes.push_back({stamp, {}});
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
}

PrunePlan PruneSurvey::plan(const PruneRules& rules, const Task& task) {
    rules.requireValid();
    if (patterns_ != rules.ranking.patterns)
        take(rules.ranking.patterns, task);
    PrunePlan plan{{}, warnings_, 0, {root_, rules.slims ? "slim" : "prune", {}, {}}};
    FreedBytes freed;
    std::vector<RunPtr> ranked;
    for (const RunPtr& run : runs_) {
        RunFacts facts{{}, [&](std::size_t index) { return damageOf(run->checkpoints[index], task); }, nowNs()};
        for (const Checkpoint& checkpoint : run->checkpoints)
            facts.protections.push_back(known_.at(checkpoint.path).protections);
        RunPlan& runPlan = plan.runs.emplace_back(retain(*run, rules, facts));
        ranked.push_back(runPlan.run);
        if (rules.keepBest && run->modelCount() > 1 &&
            std::ranges::none_of(runPlan.run->checkpoints,
                                 [&](const Checkpoint& c) { return c.score(runPlan.run->monitor).has_value(); }))
            runPlan.warnings.push_back("No checkpoint has " +
                                       (runPlan.run->monitor.empty() ? "a score" : runPlan.run->monitor) +
                                       ", so all are kept.");
        const std::size_t changesBefore = plan.transaction.changes.size();
        for (PlanItem& item : runPlan.items) {
            task.throwIfStopped();
            if (const Known& known = known_.at(item.checkpoint->path);
                item.action == Action::Remove && known.isUnjudged)
                item = {item.checkpoint,
                        Action::Keep,
                        {{Why::Unreadable, "it could not be read: " + known.damage.value_or("")}}};
            if (item.action == Action::Remove)
                addChanges(item, rules.slims, freed, plan, task);
        }
        if (plan.transaction.changes.size() == changesBefore)
            continue;
        for (const PlanItem& item : runPlan.items) {
            if (std::ranges::any_of(item.reasons, fillsSlot, &Reason::why))
                std::ranges::copy(known_.at(item.checkpoint->path).stamps,
                                  std::back_inserter(plan.transaction.reliedOn));
        }
        keepRecordsTrue(runPlan, plan.transaction);
    }
    requireOptionsFit(ranked, rules.ranking);
    discountKeptVersions(plan);
    return plan;
}

} // namespace cairn
