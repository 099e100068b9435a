#include "core/ops/leaderboard/folder_use.h"

#include "core/base/display.h"
#include "core/base/limits.h"
#include "core/storage/path.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace cairn {
namespace {

/// A run's folder may be that of a whole project, with its data set.
constexpr std::size_t mostEntries = 200'000;

/// The same for "a/b", "./a/b" and "a/b/", and "" for ".".
std::string_view plainSpelling(std::string_view path) {
    while (path.starts_with("./"))
        path.remove_prefix(2);
    while (path.size() > 1 && path.ends_with('/'))
        path.remove_suffix(1);
    return path == "." ? "" : path;
}

class FolderWalk {
public:
    /// The folders of `others` are left to their own walks.
    FolderWalk(const FolderIndex& others, const Context& context) : others_(others), context_(context) {}

    /// `isOwnWork` is false below a hidden folder, whose times say nothing of the training.
    void add(const std::string& path, bool isOwnWork = true, std::size_t depth = 0) try {
        context_.throwIfStopped();
        if (depth == 0) {
            const FileInfo top = fileInfo(path, context_);
            if (top.type != FileType::Folder)
                return addFile({top}, isOwnWork);
        }
        for (const FolderEntry& entry : listFolder(path, context_).entries) {
            if (++entries_ > mostEntries)
                return;
            if (!entry.isLink)
                addEntry(joinPath(path, entry.name), entry.type, isOwnWork && !entry.name.starts_with('.'), depth);
        }
    } catch (const Error& error) {
        // A trainer may rotate a folder away at any time.
        if (error.code() != ErrorCode::NotFound)
            use_.warning = std::string(error.what()) + "; its size is not counted";
    }

    FolderUse result(const std::string& folder) const {
        FolderUse use = use_;
        if (entries_ > mostEntries)
            use.warning = folder + ": its size is that of its first " + formatCount(mostEntries, "file");
        return use;
    }

private:
    void addEntry(const std::string& path, FileType type, bool isOwnWork, std::size_t depth) {
        if (type == FileType::Folder && depth < limits::folderDepth && !others_.at(path))
            add(path, isOwnWork, depth + 1);
        else if (const auto entry = type == FileType::Regular ? entryInfo(path, context_) : std::nullopt)
            addFile(*entry, isOwnWork);
    }

    void addFile(const EntryInfo& entry, bool isOwnWork) {
        if (entry.hardLinks < 2 || linked_.insert(entry.file.id).second)
            use_.bytes += entry.file.size;
        if (isOwnWork)
            use_.modifiedNs = std::max(use_.modifiedNs, entry.file.modifiedNs);
    }

    const FolderIndex& others_;
    const Context& context_;
    FolderUse use_;
    std::set<FileId> linked_;
    std::size_t entries_ = 0;
};

/// By its checkpoints, and by those of its logs that lie outside the folder that was walked.
std::int64_t lastWriteElsewhere(const Run& run, const std::string& walked, const Context& context) {
    std::int64_t newest = 0;
    for (const Checkpoint& row : run.checkpoints)
        newest = std::max(newest, row.modifiedNs);
    const FolderIndex none;
    FolderWalk logs(none, context);
    for (const RunLog& log : run.logs) {
        // A store of many runs changes with any of them.
        if (log.id.empty() && (walked.empty() || !log.path.starts_with(joinPath(walked, ""))))
            logs.add(log.path);
    }
    return std::max(newest, logs.result(run.path).modifiedNs);
}

std::map<std::string_view, std::size_t> countSpellings(const std::vector<std::string>& folders) {
    std::map<std::string_view, std::size_t> counts;
    for (const std::string& folder : folders)
        ++counts[plainSpelling(folder)];
    return counts;
}

} // namespace

void FolderIndex::add(std::string_view folder, std::size_t number) {
    numbers_.emplace(plainSpelling(folder), number);
}

std::optional<std::size_t> FolderIndex::at(std::string_view folder) const {
    const auto found = numbers_.find(plainSpelling(folder));
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> FolderIndex::above(std::string_view path) const {
    path = plainSpelling(path);
    for (std::size_t slash = path.rfind('/'); slash != std::string_view::npos; slash = path.rfind('/')) {
        path = path.substr(0, slash);
        if (const auto found = path.empty() ? at("/") : at(path))
            return found;
    }
    const bool isBelowHere = !path.empty() && path != ".." && !path.ends_with(':');
    return isBelowHere ? at(".") : std::nullopt;
}

std::vector<std::string> foldersOf(std::span<const RunPtr> runs) {
    std::vector<std::string> homes;
    for (const RunPtr& run : runs)
        homes.push_back(run->home.empty() ? run->path : run->home);
    const auto users = countSpellings(homes);
    std::vector<std::string> folders;
    folders.reserve(runs.size());
    for (std::size_t i = 0; i < runs.size(); ++i)
        folders.push_back(users.at(plainSpelling(homes[i])) == 1 ? homes[i] : runs[i]->path);
    return folders;
}

FolderUse measureFolder(const std::string& path, const Context& context) {
    const FolderIndex none;
    FolderWalk walk(none, context);
    walk.add(path);
    return walk.result(path);
}

std::vector<FolderUse> measureFolders(std::span<const RunPtr> runs, ParallelLoop forEach, const Context& context) {
    const std::vector<std::string> folders = foldersOf(runs);
    const auto users = countSpellings(folders);
    FolderIndex owners;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (users.at(plainSpelling(folders[i])) == 1)
            owners.add(folders[i], i);
    }
    std::vector<FolderUse> uses(runs.size());
    forEach(runs.size(), [&](std::size_t i, std::size_t) {
        const bool isOwner = owners.at(folders[i]).has_value();
        FolderWalk walk(owners, context);
        if (isOwner)
            walk.add(folders[i]);
        uses[i] = isOwner ? walk.result(folders[i]) : FolderUse{.bytes = runs[i]->bytes()};
        uses[i].modifiedNs =
            std::max(uses[i].modifiedNs, lastWriteElsewhere(*runs[i], isOwner ? folders[i] : "", context));
    });

    std::vector<std::size_t> deepestFirst(runs.size());
    std::iota(deepestFirst.begin(), deepestFirst.end(), 0);
    std::ranges::sort(deepestFirst, std::greater(), [&](std::size_t i) { return plainSpelling(folders[i]).size(); });
    for (const std::size_t i : deepestFirst) {
        if (const auto outer = owners.above(folders[i]); outer && owners.at(folders[i]))
            uses[*outer].bytes += uses[i].bytes;
    }
    return uses;
}

} // namespace cairn
