#include "core/ops/remove/pinning.h"

#include "core/base/clock.h"
#include "core/base/escaped_field.h"
#include "core/base/text.h"
#include "core/ops/journal/change_folder.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/remove/named_targets.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t longestNote = 2000;

struct Place {
    std::string host;
    std::string relative;
    std::string owner; ///< The real path of what the user named, where this only goes with that.
    std::string file;
};

void requireLocal(const std::string& path, const Context& context) {
    if (!capabilitiesOf(path, context).hasTrash)
        throw Error(ErrorCode::Usage, "pins are set only on this machine's folders, though they hold on remotes too",
                    path);
}

/// A pin lies in `folder`, unless a trainer allows no other file there.
Place placeIn(const std::string& folder, const std::string& pinned, const std::string& owner, const Context& context) {
    const std::optional<std::string> host = hostForOwnFiles(folder, context);
    if (!host)
        throw Error(ErrorCode::Denied, "its trainer allows no other file beside it, and the folder above is read-only",
                    pinned);
    const std::string relative = pinned == *host ? "." : std::string(relativePath(pinned, *host));
    // With the inode in its name, a pin is not replaced by that of a later file at the same path.
    const std::uint64_t inode = fileInfo(owner.empty() ? pinned : owner, context).id.inode;
    return {*host, relative, owner, joinPath(pinFolderOf(*host), fileNameFor(relative + ' ' + std::to_string(inode)))};
}

/// A log of several files goes by a pattern for their names.
std::vector<std::string> filesOf(const RunLog& log, const Context& context) {
    const std::string pattern(fileName(log.path));
    if (!contains(pattern, "*"))
        return {log.path};
    std::vector<std::string> files;
    for (const FolderEntry& entry : entriesOrNone(parentPath(log.path), context)) {
        if (matchesGlob(pattern, entry.name))
            files.push_back(joinPath(parentPath(log.path), entry.name));
    }
    return files;
}

/// Its folders of saves come before their files.
std::vector<std::string> partsOf(const Run& run, const Context& context) {
    std::vector<std::string> parts;
    for (const Checkpoint& row : run.checkpoints) {
        if (row.path != run.path)
            parts.push_back(parentPath(row.path));
        std::ranges::transform(row.files, std::back_inserter(parts), &CheckpointFile::path);
    }
    for (const RunLog& log : run.logs) {
        // A log with an id is a store that other runs share.
        if (log.id.empty())
            std::ranges::copy(filesOf(log, context), std::back_inserter(parts));
    }
    return parts;
}

/// What links lead to, and the logs that a run keeps elsewhere. A linked folder of saves counts whole.
std::set<std::string> partsOutside(const NamedTarget& target, const std::string& pinned, const Context& context) {
    std::vector<std::string> parts;
    if (target.checkpoint == nullptr) {
        parts = partsOf(*target.run, context);
    } else {
        std::ranges::transform(target.checkpoint->files, std::back_inserter(parts), &CheckpointFile::path);
        std::erase_if(parts, [](const std::string& path) { return !linkTarget(path); });
    }
    std::set<std::string> outside;
    for (const std::string& part : parts) {
        const std::string real = canonicalPath(part, context);
        const auto holdsIt = [&](const std::string& outer) { return isAtOrBelow(real, outer); };
        if (!holdsIt(pinned) && std::ranges::none_of(outside, holdsIt) && entryInfo(real, context))
            outside.insert(real);
    }
    return outside;
}

/// A run's pin lies in its outermost folder, and a checkpoint's beside it, so that both move with the run.
std::vector<Place> placesFor(const NamedTarget& target, const Context& context) {
    std::string folder = target.path == target.run->home ? target.path : target.run->path;
    if (target.checkpoint != nullptr) {
        // A slash in a metric's name puts a checkpoint in folders of its own.
        folder = parentPath(target.path);
        for (auto levels = std::ranges::count(target.checkpoint->name, '/'); levels > 0; --levels)
            folder = parentPath(folder);
    }
    const std::string pinned = target.checkpoint != nullptr ? target.path : folder;
    std::vector<Place> places{placeIn(folder, pinned, {}, context)};
    for (const std::string& part : partsOutside(target, pinned, context)) {
        const std::string beside = fileInfo(part, context).type == FileType::Folder ? part : parentPath(part);
        if (isWritable(beside) && sharedCacheHolding(part, context).empty())
            places.push_back(placeIn(beside, part, pinned, context));
    }
    return places;
}

void writePin(const Place& place, const std::string& note, const Context& context) {
    const std::string folder = pinFolderOf(place.host);
    if (note.empty() && entryInfo(place.file, context))
        return;
    keepingTimeOf(place.host, [&] { createFolders(folder, context); });
    const WorkPath draft(folder);
    writeNewFile(draft.path(),
                 pinText(place.host, place.relative, place.owner.empty() ? note : "with " + place.owner, context));
    moveReplacing(draft.path(), place.file, context);
    syncFolder(folder, context);
}

/// A change looks for pins once it has its lock, so a pin that is written under one is either seen or too late. Another
/// pin holds it only for a moment, which is worth waiting for.
FolderLock lockAgainstChanges(const std::string& folder, const Context& context) {
    constexpr int mostTries = 40;
    for (int tries = 1;; ++tries) {
        try {
            return FolderLock(folder);
        } catch (const Error& error) {
            if (error.code() != ErrorCode::Busy || tries == mostTries)
                throw;
        }
        pause(std::chrono::milliseconds(25), context);
    }
}

std::set<std::string> foldersOfSaves(const Run& run) {
    std::set<std::string> folders;
    for (const Checkpoint& row : run.checkpoints)
        folders.insert(row.path == run.path ? row.path : parentPath(row.path));
    return folders;
}

/// The files of the pins that name the path itself or the one run that it holds, and of those that came with them. The
/// path may have gone. `left` gets what those files also pin, since a rename.
std::set<std::string> ownPinsOf(const std::string& path, std::vector<StoredPin>& left, const Context& context) {
    ScanCache cache;
    const std::string real = entryInfo(path, context)
                                 ? canonicalPath(path, context)
                                 : joinPath(canonicalPath(parentPath(path), context), fileName(path));
    std::set<std::string> places{real};
    std::set<std::string> files;
    if (fileInfo(real, context).type == FileType::Folder) {
        const NamedTarget target = findNamedTarget(real, context);
        for (const Place& place : placesFor(target, context)) {
            if (entryInfo(place.file, context))
                files.insert(place.file);
        }
        if (target.checkpoint == nullptr)
            places.merge(foldersOfSaves(*target.run));
    }
    for (const std::string& place : places) {
        for (const StoredPin& one : pinsOver(place, cache, context)) {
            if (!isAtOrBelow(one.path, real))
                continue;
            if (fileName(parentPath(one.file)) != "pins")
                throw Error(ErrorCode::Denied, one.note);
            files.insert(one.file);
            if (!one.other.empty() && entryInfo(one.other, context) && !isAtOrBelow(one.other, real))
                left.push_back({.path = one.other, .note = one.note});
        }
    }
    return files;
}

} // namespace

void pin(std::span<const std::string> paths, const std::string& note, const Context& context) {
    if (note.size() > longestNote)
        throw Error(ErrorCode::Limit, "a note can have at most 2,000 bytes");
    std::vector<Place> places;
    for (const std::string& path : paths) {
        requireLocal(path, context);
        const NamedTarget target = findNamedTarget(canonicalPath(path, context), context);
        requireOutsideSharedCache(target.path, context);
        if (target.run->checkpoints.empty() && target.run->dumps.empty())
            throw Error(ErrorCode::Usage, "it holds only logs, so pin the folder in which its checkpoints are saved",
                        path);
        std::ranges::copy(placesFor(target, context), std::back_inserter(places));
    }
    for (const Place& place : places) {
        const FolderLock lock = lockAgainstChanges(place.host, context);
        if (const std::string pinned = joinPath(place.host, place.relative); !entryInfo(pinned, context))
            throw Error(ErrorCode::Changed, "it was removed before it could be pinned", pinned);
        writePin(place, note, context);
    }
}

std::vector<std::string> unpin(std::span<const std::string> paths, const Context& context) {
    std::vector<std::string> freed;
    for (const std::string& path : paths) {
        requireLocal(path, context);
        std::vector<StoredPin> others;
        std::set<std::string> pins = ownPinsOf(path, others, context);
        for (const StoredPin& other : others) {
            const Place place = placeIn(parentPath(other.path), other.path, {}, context);
            writePin(place, other.note, context);
            pins.erase(place.file);
        }
        if (pins.empty() && !entryInfo(path, context))
            throw notFound(path, context);
        for (const std::string& file : pins) {
            const std::string folder = parentPath(file);
            deleteTree(file, context);
            if (deleteEmptyFolder(folder, context))
                deleteEmptyTrash(parentPath(parentPath(parentPath(folder))));
        }
        if (!pins.empty())
            freed.push_back(path);
    }
    ScanCache cache;
    for (const std::string& path : paths) {
        if (const std::vector<StoredPin> left = pinsOver(path, cache, context); !left.empty())
            throw Error(ErrorCode::Usage, "it stays pinned with all of " + left.front().path, path);
    }
    return freed;
}

} // namespace cairn
