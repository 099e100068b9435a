#include "core/ops/remove/pinning.h"

#include "core/base/escaped_field.h"
#include "core/ops/journal/change_folder.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/remove/named_targets.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t longestNote = 2000;

struct Place {
    std::string host;
    std::string relative;
};

void requireLocal(const std::string& path, const Context& context) {
    if (!capabilitiesOf(path, context).hasTrash)
        throw Error(ErrorCode::Usage, "pins are set only on this machine's folders, though they hold on remotes too",
                    path);
}

/// A run's pin lies in its outermost folder, and a checkpoint's beside it, so that both move with the run.
Place placeFor(const std::string& path, const Context& context) {
    requireLocal(path, context);
    const NamedTarget target = findNamedTarget(canonicalPath(path, context), context);
    requireOutsideSharedCache(target.path, context);
    std::string folder = target.path == target.run->home ? target.path : target.run->path;
    if (target.checkpoint != nullptr) {
        // A slash in a metric's name puts a checkpoint in folders of its own.
        folder = parentPath(target.path);
        for (auto levels = std::ranges::count(target.checkpoint->name, '/'); levels > 0; --levels)
            folder = parentPath(folder);
    }
    const std::string pinned = target.checkpoint != nullptr ? target.path : folder;
    const std::optional<std::string> host = hostForOwnFiles(folder, context);
    if (!host)
        throw Error(ErrorCode::Denied, "its trainer allows no other file beside it, and the folder above is read-only",
                    path);
    return {*host, pinned == *host ? "." : std::string(relativePath(pinned, *host))};
}

void writePin(const Place& place, const std::string& note, const Context& context) {
    const std::string folder = pinFolderOf(place.host);
    const std::string file = joinPath(folder, fileNameFor(place.relative));
    if (note.empty() && entryInfo(file, context))
        return;
    keepingTimeOf(place.host, [&] { createFolders(folder, context); });
    const WorkPath draft(folder);
    writeNewFile(draft.path(), pinText(place.relative, note));
    moveReplacing(draft.path(), file, context);
    syncFolder(folder, context);
}

/// The pins that name the path itself, or the one run that it holds. The path may have gone.
std::vector<StoredPin> ownPinsOf(const std::string& path, const Context& context) {
    ScanCache cache;
    std::string real = canonicalPath(path, context);
    if (!entryInfo(path, context))
        real = joinPath(canonicalPath(parentPath(path), context), fileName(path));
    std::vector<StoredPin> pins = pinsOver(real, cache, context);
    std::string runPath = real;
    if (fileInfo(real, context).type == FileType::Folder) {
        const NamedTarget target = findNamedTarget(real, context);
        if (target.checkpoint == nullptr) {
            pins = pinsOver(target.run->path, cache, context);
            runPath = target.run->path;
        }
    }
    std::erase_if(pins, [&](const StoredPin& one) {
        const bool isWithin = one.path.starts_with(joinPath(real, "")) && runPath != real;
        return one.path != real && !isWithin;
    });
    return pins;
}

} // namespace

void pin(std::span<const std::string> paths, const std::string& note, const Context& context) {
    if (note.size() > longestNote)
        throw Error(ErrorCode::Limit, "a note can have at most 2,000 bytes");
    std::vector<Place> places;
    for (const std::string& path : paths)
        places.push_back(placeFor(path, context));
    for (const Place& place : places)
        writePin(place, note, context);
}

std::vector<std::string> unpin(std::span<const std::string> paths, const Context& context) {
    std::vector<std::string> freed;
    for (const std::string& path : paths) {
        requireLocal(path, context);
        const std::vector<StoredPin> pins = ownPinsOf(path, context);
        if (pins.empty() && !entryInfo(path, context))
            throw notFound(path, context);
        for (const StoredPin& one : pins) {
            const std::string folder = parentPath(one.file);
            if (fileName(folder) != "pins")
                throw Error(ErrorCode::Denied, one.note);
            deleteTree(one.file, context);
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
