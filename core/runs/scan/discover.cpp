#include "core/runs/scan/discover.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/split_rows.h"
#include "core/storage/local/child_process.h"
#include "core/storage/path.h"

#include "core/runs/tracker.h"
#include <algorithm>
#include <deque>

namespace cairn {
namespace {

/// A file that is asked for by name brings its neighbours along only up to this many.
constexpr std::size_t mostNeighbours = 2000;

constexpr std::size_t mostHomes = 6;

std::optional<Run> claimRun(Folder& folder) {
    for (const Framework& framework : folder.frameworks().all()) {
        const auto claim = framework.claim != nullptr ? framework.claim : claimByTable;
        if (Run run = emptyRun(folder.path(), framework, folder.frameworks()); claim(framework, folder, run)) {
            joinSplitRows(run);
            return run;
        }
    }
    return std::nullopt;
}

/// The folders in which the run of a file or folder checkpoint may start, outermost first.
std::vector<std::string> possibleHomes(const std::string& path, const Frameworks& frameworks) {
    const auto mayLieWithinRun = [&](std::string_view name) {
        return name == "checkpoints" || frameworks.anyLists(&Framework::checkpointFolders, name) ||
               looksLikeNameFragment(name);
    };
    std::vector<std::string> homes{parentPath(path)};
    while (homes.size() < mostHomes && mayLieWithinRun(fileName(homes.back())))
        homes.push_back(parentPath(homes.back()));
    std::ranges::reverse(homes);
    return homes;
}

bool holds(const Run& run, const std::string& path) {
    return run.find(path) != nullptr || std::ranges::find(run.dumps, path, &Dump::path) != run.dumps.end();
}

/// What lies behind a link to a folder above it belongs to the neighbours, and not to the folder that was asked for.
bool leadsUpwards(const std::string& link, const Context& context) {
    return isAtOrBelow(canonicalPath(parentPath(link), context), canonicalPath(link, context));
}

bool isTrackersOwn(const Folder& parent, std::string_view subfolder) {
    return std::ranges::any_of(parent.frameworks().all(), [&](const Framework& framework) {
        const Tracker* tracker = framework.tracker;
        return tracker != nullptr && tracker->isOwnFolder != nullptr && tracker->isOwnFolder(parent, subfolder);
    });
}

class Discovery {
public:
    Discovery(const Frameworks& frameworks, const Context& context, const std::function<void(FoundRun)>& onRun,
              const FolderVisitor& onFolder)
        : state_{frameworks, context}, onRun_(onRun), onFolder_(onFolder) {}

    void add(const std::string& path) {
        fileSystemOf(path, state_.context).listAhead(path, state_.context);
        const FileType type = fileInfo(path, state_.context).type;
        if (type == FileType::Missing && !linkTarget(path))
            throw notFound(path, state_.context);
        if (type != FileType::Folder)
            return addByName(leadingSplitOf(path, state_.context));
        const std::size_t known = state_.errors.size();
        const std::unique_ptr<Folder> folder = Folder::open(path, state_);
        if (state_.errors.size() > known)
            throw Error(state_.errors.back());
        if (folder && !(isStepFolder(*folder) && addToItsRun(path)))
            walk(*folder, 0);
    }

    std::vector<Error> finish() {
        for (FoundRun& found : named_) {
            const auto isUnwanted = [&](const auto& row) { return !found.wanted.contains(row.path); };
            std::erase_if(found.run.dumps, isUnwanted);
            if (found.run.checkpoints.size() > mostNeighbours)
                std::erase_if(found.run.checkpoints, isUnwanted);
            onRun_(std::move(found));
        }
        // Links wait until here, so that a folder that has two names is listed under its real one.
        for (; !linked_.empty(); linked_.pop_front()) {
            if (const auto folder = Folder::open(linked_.front().first, state_))
                walk(*folder, linked_.front().second);
        }
        return std::move(state_.errors);
    }

private:
    static bool isStepFolder(Folder& folder) {
        const std::string_view name = fileName(folder.path());
        const bool isNamed = std::ranges::any_of(name, isDigit) || name.ends_with(".ckpt");
        const auto isItsRun = [&](const Framework& framework) { return hasRunMarkers(folder, framework); };
        if (!isNamed || std::ranges::any_of(folder.frameworks().all(), isItsRun))
            return false;
        const auto family = folderFamily(folder);
        return family && !family->isPublished && std::ranges::none_of(folder.entries(), [](const FolderEntry& entry) {
                   return entry.name.starts_with("checkpoint-");
               });
    }

    void walk(Folder& folder, std::size_t depth) {
        if (depth > limits::folderDepth)
            return state_.errors.push_back({ErrorCode::Limit, "deeper than the limit of 200 folders", folder.path()});
        if (onFolder_)
            onFolder_(folder);
        if (auto run = claimRun(folder))
            onRun_({std::move(*run), {}});
        for (const FolderEntry& entry : folder.entries()) {
            if (entry.type != FileType::Folder || isTrackersOwn(folder, entry.name))
                continue;
            if (const auto inner = folder.releaseSubfolder(entry.name))
                walk(*inner, depth + 1);
            else if (entry.isLink && !leadsUpwards(folder.pathOf(entry.name), folder.context()))
                linked_.emplace_back(folder.pathOf(entry.name), depth + 1);
        }
    }

    bool addToItsRun(const std::string& typed) {
        const auto homes = possibleHomes(typed, state_.frameworks);
        for (std::size_t i = 0; i < homes.size(); ++i) {
            std::string path = homes[i];
            for (const std::string& inner : std::span(homes).subspan(i + 1))
                path = joinPath(path, fileName(inner));
            path = joinPath(path, fileName(typed));
            if (FoundRun* found = runAt(homes[i], path)) {
                found->wanted[path] = typed;
                for (Checkpoint& checkpoint : found->run.checkpoints) {
                    if (checkpoint.path == path)
                        checkpoint.expectation = Expectation::Certain;
                }
                return true;
            }
        }
        return false;
    }

    /// The run that starts in `home`, if it holds `path`.
    FoundRun* runAt(const std::string& home, const std::string& path) {
        for (FoundRun& found : named_) {
            if (found.run.path == home && holds(found.run, path))
                return &found;
        }
        WalkState state{.frameworks = state_.frameworks, .context = state_.context, .descends = false};
        const auto folder = Folder::open(home, state);
        auto run = folder ? claimRun(*folder) : std::nullopt;
        return run && holds(*run, path) ? &named_.emplace_back(FoundRun{std::move(*run), {}}) : nullptr;
    }

    void addByName(const std::string& path) {
        if (standsForFolder(path))
            return add(parentPath(path));
        if (addToItsRun(path))
            return;
        Run run = emptyRun(parentPath(path), state_.frameworks.fallback(), state_.frameworks);
        run.checkpoints.push_back(fileCheckpoint(path, std::string(fileName(path)), Expectation::Certain));
        named_.push_back({std::move(run), {{path, path}}});
    }

    WalkState state_;
    const std::function<void(FoundRun)>& onRun_;
    const FolderVisitor& onFolder_;
    std::deque<FoundRun> named_;
    std::deque<std::pair<std::string, std::size_t>> linked_;
};

} // namespace

Run emptyRun(const std::string& path, const Framework& framework, const Frameworks& frameworks) {
    Run run;
    run.path = path;
    run.layout = framework.name;
    for (const Framework& any : frameworks.all())
        run.labelFillers.insert(run.labelFillers.end(), any.labelFillers.begin(), any.labelFillers.end());
    return run;
}

bool standsForFolder(std::string_view path) {
    return path.ends_with(".index.json") || folderFileNamed(fileName(path)).part == FolderPart::Data;
}

std::vector<Error> discoverRuns(std::span<const std::string> paths, const Frameworks& frameworks,
                                const Context& context, const std::function<void(FoundRun)>& onRun,
                                const FolderVisitor& onFolder) {
    Discovery discovery(frameworks, context, onRun, onFolder);
    for (const std::string& path : paths)
        discovery.add(path);
    return discovery.finish();
}

} // namespace cairn
