#include "core/ops/prune/blind_spots.h"

#include "core/runs/matching/log_search.h"
#include "core/storage/ancestors.h"
#include "core/storage/file_system.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

struct Obstacle {
    std::string path; ///< Without links.
    bool isFolder = false;
    /// A disk that fails, or the user's own permissions. What other people keep to themselves is no accident.
    bool isAccident = false;
};

/// Where a path cannot even be looked at, the obstacle is the nearest folder above it that can.
Obstacle obstacleAt(std::string path, const Error& error, const Context& context) {
    const auto typeOf = [&](const std::string& one) {
        try {
            return fileInfo(one, context).type;
        } catch (const Error&) {
            return FileType::Missing;
        }
    };
    for (const std::string& folder : leadingFolders(path)) {
        if (typeOf(path) != FileType::Missing)
            break;
        path = folder;
    }
    return {canonicalPath(path, context), typeOf(path) == FileType::Folder,
            error.code() == ErrorCode::Io || isOwnedByUser(path)};
}

/// The logs of "project/weights" lie in "project", and those of "weights/first" may lie in "logs/first".
bool mayHoldLogsOf(const std::string& home, const std::string& path) {
    const auto isNamesake = [&](const std::string& folder) {
        return fileName(folder) == fileName(home) && !isAtOrBelow(home, folder);
    };
    return (isSaveFolderName(fileName(home)) && isAtOrBelow(path, parentPath(home))) ||
           std::ranges::any_of(leadingFolders(joinPath(path, "any")), isNamesake);
}

class BlindSpotFinder {
public:
    BlindSpotFinder(std::span<const RunPtr> runs, const std::string& root, const Frameworks& frameworks,
                    const Context& context)
        : root_(canonicalPath(root, context)), frameworks_(frameworks) {
        for (const RunPtr& run : runs)
            byHome_.emplace(canonicalPath(run->home.empty() ? run->path : run->home, context), run.get());
    }

    void add(const Obstacle& obstacle, const std::string& text) {
        const std::optional<std::string> home = homeHolding(obstacle.path);
        const bool bearsOnAll = obstacle.isAccident && mayBearOnAnyRun(obstacle, home.has_value());
        bool keepsAny = false;
        for (const auto& [ownHome, run] : byHome_) {
            const bool isInside = home && isAtOrBelow(ownHome, *home);
            if (bearsOnAll || isInside || (obstacle.isAccident && mayHoldLogsOf(ownHome, obstacle.path))) {
                found_.byRun.try_emplace(run, text);
                keepsAny = true;
            }
        }
        // The scan reports what lies inside, and other people's folders are many.
        if (!keepsAny && !isAtOrBelow(obstacle.path, root_) && (obstacle.isAccident || !obstacle.isFolder))
            found_.warnings.push_back(text + ", so nothing in it protects a checkpoint.");
    }

    BlindSpots finish() { return std::move(found_); }

private:
    std::optional<std::string> homeHolding(const std::string& path) const {
        std::vector<std::string> folders = leadingFolders(path);
        folders.insert(folders.begin(), path);
        const auto home = std::ranges::find_if(folders, [&](const std::string& one) { return byHome_.contains(one); });
        return home != folders.end() ? std::optional(*home) : std::nullopt;
    }

    bool mayBearOnAnyRun(const Obstacle& obstacle, bool liesInRun) const {
        const std::string_view name = fileName(obstacle.path);
        if (liesInRun)
            return frameworks_.adapterSetUpBy(name) != nullptr;
        // A file is opened only where it looks like a log, a pointer or an adapter, while every folder is listed.
        if (!obstacle.isFolder || obstacle.path == parentPath(root_) || isLogFolderName(name))
            return true;
        const auto isTrackers = [&](const std::string& folder) {
            return frameworks_.anyLists(&Framework::logFolders, fileName(folder)) && !isAtOrBelow(root_, folder);
        };
        return std::ranges::any_of(leadingFolders(joinPath(obstacle.path, "any")), isTrackers);
    }

    std::string root_;
    const Frameworks& frameworks_;
    std::multimap<std::string, const Run*> byHome_;
    BlindSpots found_;
};

} // namespace

BlindSpots findBlindSpots(const UnreadPaths& unread, std::span<const RunPtr> runs, const std::string& root,
                          const Frameworks& frameworks, const Context& context) {
    const std::map<std::string, Error> errors = unread.all();
    if (errors.empty())
        return {};
    BlindSpotFinder finder(runs, root, frameworks, context);
    for (const auto& [path, error] : errors) {
        const Obstacle obstacle = obstacleAt(path, error, context);
        // Each file system has one at its top, which only root can read.
        if (fileName(obstacle.path) != "lost+found")
            finder.add(obstacle, fmt::format("{} cannot be read ({})", path, error.cause()));
    }
    return finder.finish();
}

} // namespace cairn
