#include "core/runs/marks/pins.h"

#include "core/base/escaped_field.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/ancestors.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

using Pins = std::vector<StoredPin>;

constexpr std::string_view signature = "cairn-pin 1";
/// Over a network, each level takes a request. No pin lies further above its checkpoint than this.
constexpr std::size_t mostSlowLevels = 4;

/// What a rename keeps. A file's time tells it from a later one that has been given the same inode.
std::string identityOf(const std::string& path, const Context& context) {
    const FileInfo file = fileInfo(path, context);
    return fmt::format("{}:{}", file.id.inode, file.type == FileType::Folder ? 0 : file.modifiedNs);
}

/// Follows the identity of each part of a path, and so finds what has been renamed. "" where one has gone.
std::string findRenamed(std::string folder, std::string_view relative, std::string_view identities,
                        const Context& context) {
    const std::vector<std::string_view> names = split(relative, '/');
    const std::vector<std::string_view> wanted = split(identities, ' ');
    if (names.size() != wanted.size() || capabilitiesOf(folder, context).isSlow)
        return {};
    for (std::size_t i = 0; i < names.size(); ++i) {
        const auto isIt = [&](std::string_view name) {
            return identityOf(joinPath(folder, name), context) == wanted[i];
        };
        if (isIt(names[i])) {
            folder = joinPath(folder, names[i]);
            continue;
        }
        const std::vector<FolderEntry> entries = entriesOrNone(folder, context);
        const auto found =
            std::ranges::find_if(entries, [&](const FolderEntry& entry) { return !entry.isLink && isIt(entry.name); });
        if (found == entries.end())
            return {};
        folder = joinPath(folder, found->name);
    }
    return folder;
}

/// A pin holds both what now has its path and what has been renamed from there.
Pins readPin(const std::string& file, const std::string& host, const Context& context) try {
    const std::string text = readTextFile(file, limits::mebibyte, context);
    const std::vector<std::string_view> lines = split(text, '\n');
    if (lines.size() < 4 || lines[0] != signature || !lines[1].starts_with("path ") || !lines[2].starts_with("note ") ||
        !lines[3].starts_with("identity "))
        throwCorrupt("it is damaged, or of a later release");
    const std::string relative = unescapedField(lines[1].substr(5));
    Pins pins{{file, relative == "." ? host : joinPath(host, relative), unescapedField(lines[2].substr(5))}};
    const std::string renamed = relative == "." ? "" : findRenamed(host, relative, lines[3].substr(9), context);
    if (!renamed.empty() && renamed != pins.front().path) {
        pins.front().other = renamed;
        pins.push_back({file, renamed, pins.front().note, pins.front().path});
    }
    return pins;
} catch (const Error& error) {
    return {{file, host, fmt::format("{} cannot be read: {}", file, error.cause())}};
}

Pins readPinsOf(const std::string& host, const Context& context) {
    const std::string folder = pinFolderOf(host);
    try {
        if (fileInfo(joinPath(host, trashName), context).type != FileType::Folder)
            return {};
    } catch (const Error&) {
        // A folder that cannot be looked into lies far above anything that a scan has reached.
        return {};
    }
    Pins pins;
    try {
        if (fileInfo(folder, context).type != FileType::Folder)
            return {};
        for (const FolderEntry& entry : listFolder(folder, context).entries) {
            if (!entry.name.starts_with('.'))
                std::ranges::copy(readPin(joinPath(folder, entry.name), host, context), std::back_inserter(pins));
        }
    } catch (const Error& error) {
        pins.push_back({folder, host, fmt::format("{} cannot be read: {}", folder, error.cause())});
    }
    return pins;
}

/// Those that a real folder and the folders above it keep.
Pins pinsKeptAround(const std::string& folder, ScanCache& cache, const Context& context) {
    std::vector<std::string> hosts = leadingFolders(folder);
    hosts.insert(hosts.begin(), folder);
    if (capabilitiesOf(folder, context).isSlow)
        hosts.resize(std::min(hosts.size(), mostSlowLevels));
    Pins all;
    for (const std::string& host : hosts) {
        const auto read = [&](const Context& recording) { return readPinsOf(host, recording); };
        std::ranges::copy(cache.once<Pins>("pins " + host, context, read), std::back_inserter(all));
    }
    return all;
}

std::optional<std::string> noteOver(const std::string& realPath, const Pins& pins) {
    const StoredPin* nearest = nullptr;
    for (const StoredPin& pin : pins) {
        if (isAtOrBelow(realPath, pin.path) && (nearest == nullptr || pin.path.size() > nearest->path.size()))
            nearest = &pin;
    }
    return nearest != nullptr ? std::optional(nearest->note) : std::nullopt;
}

} // namespace

std::string pinFolderOf(const std::string& host) {
    return joinPath(joinPath(host, trashName), ".git/pins");
}

std::string pinText(const std::string& host, const std::string& relative, const std::string& note,
                    const Context& context) {
    std::string identities;
    std::string path = host;
    for (const std::string_view name : split(relative, '/')) {
        path = joinPath(path, name);
        identities += ' ' + identityOf(path, context);
    }
    return fmt::format("{}\npath {}\nnote {}\nidentity{}\n", signature, escapedField(relative), escapedField(note),
                       identities);
}

Pins pinsOver(const std::string& path, ScanCache& cache, const Context& context) {
    const std::string real = canonicalPath(path, context);
    const bool isFolder = fileInfo(real, context).type == FileType::Folder;
    Pins pins = pinsKeptAround(isFolder ? real : parentPath(real), cache, context);
    std::erase_if(pins, [&](const StoredPin& pin) { return !isAtOrBelow(real, pin.path); });
    std::ranges::stable_sort(pins, std::greater(), [](const StoredPin& pin) { return pin.path.size(); });
    return pins;
}

void markPinned(Run& run, ScanCache& cache, const Context& context) {
    struct Place {
        std::string real;
        Pins pins;
    };
    std::map<std::string, Place> places;
    const auto placeOf = [&](const std::string& folder) -> const Place& {
        const auto [found, isNew] = places.try_emplace(folder);
        if (isNew) {
            found->second.real = canonicalPath(folder, context);
            found->second.pins = pinsKeptAround(found->second.real, cache, context);
        }
        return found->second;
    };
    const Place& own = placeOf(run.path);
    run.pin = noteOver(own.real, own.pins);
    for (Checkpoint& row : run.checkpoints) {
        const std::string& path = row.linkTarget.empty() ? row.path : row.linkTarget;
        if (path == run.path) {
            row.pin = run.pin;
        } else if (const Place& place = placeOf(parentPath(path)); !place.pins.empty()) {
            row.pin = noteOver(joinPath(place.real, fileName(path)), place.pins);
            // A file may have been pinned before the rest of its checkpoint joined it.
            for (std::size_t i = 1; i < row.files.size() && !row.pin && !row.isFolder; ++i)
                row.pin = noteOver(joinPath(place.real, fileName(row.files[i].path)), place.pins);
        }
    }
}

void requireUnpinned(const std::string& path, ScanCache& cache, const Context& context) {
    if (!pinsOver(path, cache, context).empty())
        throw Error(ErrorCode::Denied, "it is pinned", path, {Remedy::Unpin});
}

} // namespace cairn
