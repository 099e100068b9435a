#include "core/ops/prune/prune.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/prune/blind_spots.h"
#include "core/ops/prune/foreign_contents.h"
#include "core/ops/prune/links.h"
#include "core/ops/prune/references.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/scan.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/network.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

/// Finding what on the disk protects each checkpoint, whatever the rules.
namespace cairn {
namespace {

constexpr std::int64_t slowestSaveNs = 600 * nanosecondsPerSecond;

/// A slash in a metric's name puts a checkpoint in folders of its own, which go with it.
std::string outermostOwnPath(const Checkpoint& checkpoint, const Context& context) {
    std::string path = checkpoint.path;
    for (auto levels = std::ranges::count(checkpoint.name, '/');
         levels > 0 && listNames(parentPath(path), context).size() == 1; --levels)
        path = parentPath(path);
    return path;
}

/// A subfolder that holds nothing but a checkpoint's other files goes whole, in their place. `paths` starts with the
/// checkpoint's own.
void takeFoldersWhole(std::vector<std::string>& paths, const Context& context) {
    const std::string home = parentPath(paths.front());
    for (bool hasGrown = true; hasGrown;) {
        std::map<std::string, std::size_t> counts;
        for (const std::string& path : std::span(paths).subspan(1)) {
            const std::string folder = parentPath(path);
            if (folder != home && (home == "." ? staysInside(folder) : folder.starts_with(joinPath(home, ""))))
                ++counts[folder];
        }
        hasGrown = false;
        for (const auto& counted : counts) {
            if (listNames(counted.first, context).size() != counted.second)
                continue;
            std::erase_if(paths, [&](const std::string& path) { return parentPath(path) == counted.first; });
            paths.push_back(counted.first);
            hasGrown = true;
        }
    }
}

bool isAsScanned(const Checkpoint& checkpoint, const Context& context) {
    return std::ranges::all_of(checkpoint.files, [&](const CheckpointFile& file) {
        const FileInfo now = fileInfo(file.path, context);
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

/// The record of a trainer that needs all that it lists, where that lies above the run and so cannot be kept true.
std::string findRecordAbove(const Run& run, const Frameworks& frameworks, const Context& context) {
    constexpr int levels = 3;
    const auto isFile = [&](const std::string& path) {
        try {
            return fileInfo(path, context).type == FileType::Regular;
        } catch (const Error&) {
            return false;
        }
    };
    for (const Framework& framework : frameworks.all()) {
        if (!framework.needsAllOnRecord || framework.name == run.layout)
            continue;
        std::string folder = run.path;
        for (int level = 0; level < levels; ++level) {
            folder = parentPath(folder);
            if (std::string path = joinPath(folder, framework.recordName); isFile(path))
                return path;
        }
    }
    return {};
}

void addOnce(const Reason& reason, std::vector<Reason>& protections) {
    if (std::ranges::count(protections, reason.why, &Reason::why) == 0)
        protections.push_back(reason);
}

} // namespace

void PruneSurvey::take(const RankOptions& reading, Context context) {
    context.unread = std::make_shared<UnreadPaths>();
    if (const FileType type = fileInfo(root_, context).type; type != FileType::Folder && type != FileType::Missing)
        throw Error(ErrorCode::Usage, "not a folder; give the folder that holds the runs", root_);
    const bool stampsDamaged = stampsDamaged_;
    *this = PruneSurvey(root_, *frameworks_);
    stampsDamaged_ = stampsDamaged;
    const NetworkCheck network(context);
    ScanResult result = scan(root_, *frameworks_, {.ranking = reading, .recallsChecks = false}, context);
    std::ranges::copy_if(result.runs, std::back_inserter(runs_),
                         [](const RunPtr& run) { return !run->checkpoints.empty(); });
    for (const Error& error : result.errors)
        warnings_.emplace_back(error.what());
    for (const RunPtr& run : runs_) {
        for (const Checkpoint& checkpoint : run->checkpoints) {
            known_.try_emplace(checkpoint.path);
            for (const CheckpointFile& file : checkpoint.files)
                owners_[file.path] += checkpoint.linkTarget.empty() ? 1 : 0;
        }
    }
    overlapWaits(runs_.size(), [&](std::size_t i) { survey(*runs_[i], context); });
    for (const RunPtr& run : runs_)
        protectPinnedAndLinked(*run);
    protectReferenced(context);
    protectUnreadLinks(context);
    network.requireNoFailure();
    protectFromBlindSpots(context);
    reading_ = reading;
}

void PruneSurvey::protectFromBlindSpots(const Context& context) {
    BlindSpots spots = findBlindSpots(*context.unread, runs_, root_, *frameworks_, context);
    std::ranges::move(spots.warnings, std::back_inserter(warnings_));
    for (const auto& [run, text] : spots.byRun) {
        for (const Checkpoint& checkpoint : run->checkpoints) {
            if (checkpoint.isWholeModel())
                known_.at(checkpoint.path)
                    .protections.push_back({Why::Guess, text + ", and may show that it is needed"});
        }
    }
}

/// Where a link leads cannot be seen, so whatever looks just like it is taken for its target.
void PruneSurvey::protectUnreadLinks(const Context& context) {
    const auto looksOf = [](const FileInfo& info) { return std::tuple(info.type, info.size, info.modifiedNs); };
    for (const std::string& link : fileSystemOf(root_, context).linksBelow(root_, context)) {
        const auto looks = looksOf(fileInfo(link, context));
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
void PruneSurvey::stamp(const Checkpoint& checkpoint, const std::string& realRoot, std::uint64_t device,
                        const Context& context) {
    Known& known = known_.at(checkpoint.path);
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
    if (const std::string cache(sharedCacheHolding(checkpoint.path, context)); !cache.empty())
        return protect(Why::Shared, "it lies in " + cache + ", on which other programs rely");
    for (const std::string& path : paths) {
        if (!path.starts_with(prefix) || path == prefix)
            return protect(Why::Shared, "it shares its folder with the run's other files");
        if (linkTarget(path))
            return protect(Why::Link, "a link, which takes no space");
        if (canonicalPath(path, context) != joinPath(realRoot, path.substr(prefix.size())))
            return protect(Why::Outside, "it lies behind a link; prune the folder that really holds it");
        if (fileInfo(checkpoint.isFolder ? path : parentPath(path), context).id.device != device)
            return protect(Why::Outside, "it lies on another file system; prune a folder on that one");
    }
    takeFoldersWhole(paths, context);
    paths.front() = outermostOwnPath(checkpoint, context);
    for (const std::string& path : paths)
        known.stamps.emplace_back(path, context);
}

void PruneSurvey::survey(const Run& run, const Context& context) {
    const std::string realRoot = canonicalPath(root_, context);
    const std::uint64_t device = fileInfo(root_, context).id.device;
    const std::set<const Checkpoint*> withExtraModels = findFoldersWithExtraModels(run, *frameworks_);
    const std::string recordAbove = findRecordAbove(run, *frameworks_, context);
    overlapWaits(run.checkpoints.size(), [&](std::size_t i) {
        context.throwIfStopped();
        const Checkpoint& checkpoint = run.checkpoints[i];
        std::vector<Reason>& protections = known_.at(checkpoint.path).protections;
        const bool isDamagedModel = checkpoint.holds == Holding::Model && checkpoint.linkTarget.empty();
        if (!checkpoint.isWholeModel() && !(stampsDamaged_ && isDamagedModel))
            return;
        try {
            if (checkpoint.path == run.path)
                protections.push_back({Why::Shared, "it shares its folder with the run's other files"});
            else
                stamp(checkpoint, realRoot, device, context);
            if (const std::vector<Stamp>& stamps = known_.at(checkpoint.path).stamps;
                checkpoint.isFolder && !stamps.empty() &&
                holdsOtherCheckpoints(stamps.front(), frameworks_->conventionsFor(checkpoint.family),
                                      frameworks_->named(run.layout).savesAnyFiles))
                protections.push_back({Why::Shared, "it holds other checkpoints"});
            if (checkpoint.isFolder && !recordAbove.empty())
                protections.push_back({Why::Shared, recordAbove + " may list it, so prune the folder of that file"});
            if (withExtraModels.contains(&checkpoint))
                protections.push_back({Why::Shared, "it holds a model's file that other checkpoints lack"});
            if (!isAsScanned(checkpoint, context) || looksUnfinished(checkpoint, run))
                protections.push_back({Why::BeingWritten, "it may still be being written"});
        } catch (const Error& error) {
            protections.push_back({Why::Unreadable, error.what()});
        }
    });
}

void PruneSurvey::protectPinnedAndLinked(const Run& run) {
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.pin)
            known_[checkpoint.path].protections.push_back(
                {Why::Pinned, checkpoint.pin->empty() ? "pinned" : "pinned: " + *checkpoint.pin});
        if (!checkpoint.linkTarget.empty())
            known_[checkpoint.linkTarget].protections.push_back({Why::LinkTarget, checkpoint.name + " links to it"});
    }
}

/// Protects each checkpoint that is the path or holds it, unless the reference comes `from` within that one itself.
void PruneSurvey::protectHolders(const StampsByPath& stamps, const std::string& realPath, const std::string& from,
                                 const Reason& reason) {
    std::vector<std::string> holders = leadingFolders(realPath);
    holders.push_back(realPath);
    for (const std::string& holder : holders) {
        const auto found = stamps.find(holder);
        if (found == stamps.end())
            continue;
        if (const auto [known, stamp] = found->second; !stamp->entries().contains(from))
            addOnce(reason, known->protections);
    }
}

void PruneSurvey::protectReferenced(const Context& context) {
    std::vector<StampsByPath::mapped_type> stamps;
    for (auto& [path, known] : known_) {
        for (const Stamp& stamp : known.stamps)
            stamps.emplace_back(&known, &stamp);
    }
    std::vector<std::string> realPaths(stamps.size());
    overlapWaits(stamps.size(),
                 [&](std::size_t i) { realPaths[i] = canonicalPath(stamps[i].second->path(), context); });
    StampsByPath byRealPath;
    for (std::size_t i = 0; i < stamps.size(); ++i)
        byRealPath[realPaths[i]] = stamps[i];
    if (capabilitiesOf(root_, context).writesInPlace) {
        for (const std::string& path : filesBeingWritten(root_))
            protectHolders(byRealPath, path, "", {Why::BeingWritten, "a program has it open for writing"});
    }
    std::vector<std::string> namingFiles;
    const auto visit = [&](const std::string& path, const EntryInfo& entry) {
        context.throwIfStopped();
        if (entry.isLink) {
            for (const std::string& hop : hopsOf(path, root_, context))
                protectHolders(byRealPath, hop, path,
                               {Why::LinkTarget, std::string(relativePath(path, root_)) + " links to it"});
        }
        if (entry.file.type != FileType::Folder && mayNameCheckpoints(fileName(path), *frameworks_))
            namingFiles.push_back(path);
        return !isCairnsOwnName(fileName(path));
    };
    walkTree(joinPath(root_, ""), visit, context, true);
    if (capabilitiesOf(root_, context).showsLinks) {
        std::ranges::move(findNamingFilesAround(root_, *frameworks_, context), std::back_inserter(namingFiles));
        const std::string above = parentPath(canonicalPath(root_, context));
        for (const FolderEntry& entry : entriesOrNone(above, context)) {
            if (const std::string link = joinPath(above, entry.name); entry.isLink)
                protectHolders(byRealPath, canonicalPath(link, context), link,
                               {Why::LinkTarget, link + " links to it"});
        }
    }
    for (const auto& [checkpoint, reason] : findReferences(namingFiles, runs_, root_, *frameworks_, context))
        addOnce(reason, known_.at(checkpoint->path).protections);
}

} // namespace cairn
