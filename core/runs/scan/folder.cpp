#include "core/runs/scan/folder.h"

#include "core/base/text.h"
#include "core/base/threads/disk_pace.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// Folders that are large and never hold runs, and Cairn's own.
bool isPassedOver(std::string_view name) {
    return isCairnsOwnName(name) || isOneOf(name, {".git", ".hg", ".svn", ".ipynb_checkpoints", "__pycache__",
                                                   "__MACOSX", "node_modules", "site-packages", "dist-packages"});
}

} // namespace

std::unique_ptr<Folder> Folder::open(const std::string& path, WalkState& state, ListingAhead ahead) {
    state.context.throwIfStopped();
    try {
        FolderListing listing = ahead.listing ? std::move(*ahead.listing) : listFolder(path, state.context);
        for (const auto& [seen, info] : ahead.seen.paths())
            noteDependency(seen, info, state.context);
        if (!state.visited.insert(listing.id).second)
            return nullptr;
        // macOS leaves a "._" twin of every file on foreign file systems.
        std::erase_if(listing.entries, [](const FolderEntry& entry) {
            return isPassedOver(entry.name) || entry.name.starts_with("._");
        });
        std::unique_ptr<Folder> folder(new Folder(path, std::move(listing.entries), state));
        folder->ahead_ = std::move(ahead.below);
        return folder;
    } catch (const Error& error) {
        state.errors.push_back(error);
        return nullptr;
    }
}

std::string Folder::pathOf(std::string_view name) const {
    return joinPath(path_, name);
}

std::vector<FolderEntry> Folder::entries() const {
    std::vector<FolderEntry> left;
    std::ranges::copy_if(entries_, std::back_inserter(left), [&](const FolderEntry& entry) { return !isTaken(entry); });
    return left;
}

const FolderEntry* Folder::find(std::string_view name) const {
    const auto found = std::ranges::lower_bound(entries_, name, naturalLess, &FolderEntry::name);
    return found != entries_.end() && found->name == name ? &*found : nullptr;
}

bool Folder::hasFile(std::string_view name) const {
    const FolderEntry* entry = find(name);
    return entry != nullptr && entry->type != FileType::Folder && !isTaken(*entry);
}

bool Folder::hasFileLike(std::string_view pattern) const {
    if (pattern.find_first_of("*#") == std::string_view::npos)
        return hasFile(pattern);
    return anyFile([&](std::string_view name) { return fitsPattern(name, pattern); });
}

bool Folder::anyFile(const std::function<bool(std::string_view)>& matches) const {
    return std::ranges::any_of(entries_, [&](const FolderEntry& entry) {
        return entry.type != FileType::Folder && !isTaken(entry) && matches(entry.name);
    });
}

void Folder::take(std::string_view name) {
    if (const FolderEntry* entry = find(name))
        taken_[entry - entries_.data()] = true;
}

std::vector<std::string_view> Folder::takeFiles(const std::function<bool(std::string_view)>& matches) {
    std::vector<std::string_view> names;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (entries_[i].type != FileType::Folder && !taken_[i] && matches(entries_[i].name)) {
            taken_[i] = true;
            names.emplace_back(entries_[i].name);
        }
    }
    return names;
}

ListingAhead Folder::takeListingOf(const FolderEntry& entry) {
    if (!ahead_.contains(entry.name) && isDiskSlow() && !capabilitiesOf(path_, context()).isSlow)
        ahead_ = listAhead(path_, std::span(entries_).subspan(&entry - entries_.data()), isPassedOver, state_.descends,
                           context());
    const auto node = ahead_.extract(entry.name);
    return node.empty() ? ListingAhead() : std::move(*node.mapped());
}

Folder* Folder::subfolder(const std::string& name) {
    const FolderEntry* entry = find(name);
    if (entry == nullptr || entry->type != FileType::Folder || entry->isLink)
        return nullptr;
    const auto [found, isNew] = subfolders_.try_emplace(name);
    if (isNew)
        found->second = open(pathOf(name), state_, takeListingOf(*entry));
    return found->second.get();
}

std::unique_ptr<Folder> Folder::releaseSubfolder(const std::string& name) {
    return subfolder(name) != nullptr ? std::move(subfolders_[name]) : nullptr;
}

std::vector<FolderEntry> entriesOrNone(const std::string& path, const Context& context) {
    try {
        return listFolder(path, context).entries;
    } catch (const Error&) {
        return {};
    }
}

std::string findFile(const std::string& folder, std::span<const FolderEntry> entries, std::string_view name) {
    const auto found = std::ranges::find_if(entries, [&](const FolderEntry& entry) {
        return entry.type == FileType::Regular && equalsIgnoringCase(entry.name, name);
    });
    return found == entries.end() ? "" : joinPath(folder, found->name);
}

std::string realName(const std::string& folder, const Context& context) {
    return std::string(fileName(isOneOf(fileName(folder), {".", ".."}) ? canonicalPath(folder, context) : folder));
}

std::string absolutePath(const std::string& path, const Context& context) {
    if (fileName(path) == "." || fileName(path) == "..")
        return canonicalPath(path, context);
    return joinPath(canonicalPath(parentPath(path), context), fileName(path));
}

} // namespace cairn
