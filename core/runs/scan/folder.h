/// The folders of a walk, and looking around them.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/runs/scan/listings_ahead.h"
#include "core/storage/file_system.h"

#include <map>
#include <set>

namespace cairn {

class Frameworks;

/// What the folders of one walk share.
struct WalkState {
    const Frameworks& frameworks;
    Context context;
    std::set<FileId> visited;
    std::vector<Error> errors; ///< Folders that could not be listed.
    bool descends = true;      ///< It will come to the subfolders of subfolders, so those can be listed ahead.
};

/// A listed folder, whose entries frameworks take for their runs. Subfolders are listed on first use, and once only.
class Folder {
public:
    /// Null where the folder was already visited, or cannot be listed.
    static std::unique_ptr<Folder> open(const std::string& path, WalkState& state, ListingAhead ahead = {});

    const std::string& path() const { return path_; }
    const Frameworks& frameworks() const { return state_.frameworks; }
    const Context& context() const { return state_.context; }
    std::string pathOf(std::string_view name) const;
    /// Those not yet taken, in natural order.
    std::vector<FolderEntry> entries() const;
    bool isEmpty() const { return entries_.empty(); }
    bool hasFile(std::string_view name) const;
    /// As `fitsPattern` has it.
    bool hasFileLike(std::string_view pattern) const;
    bool anyFile(const std::function<bool(std::string_view name)>& matches) const;
    /// Null for links, which wait until the real folders are done, and for anything that is not a readable folder.
    Folder* subfolder(const std::string& name);
    std::unique_ptr<Folder> releaseSubfolder(const std::string& name);
    void take(std::string_view name);
    /// Takes the files that match, and gives their names in natural order.
    std::vector<std::string_view> takeFiles(const std::function<bool(std::string_view name)>& matches);

private:
    Folder(std::string path, std::vector<FolderEntry> entries, WalkState& state)
        : path_(std::move(path)), entries_(std::move(entries)), state_(state), taken_(entries_.size()) {}
    const FolderEntry* find(std::string_view name) const;
    bool isTaken(const FolderEntry& entry) const { return taken_[&entry - entries_.data()]; }
    ListingAhead takeListingOf(const FolderEntry& entry);

    std::string path_;
    std::vector<FolderEntry> entries_;
    WalkState& state_;
    std::vector<bool> taken_; ///< Of each entry.
    std::map<std::string, std::unique_ptr<Folder>> subfolders_;
    ListingsAhead ahead_;
};

/// A folder's entries, or none where it cannot be listed. For looking around a run for its logs.
std::vector<FolderEntry> entriesOrNone(const std::string& path, const Context& context);
/// The path of the file of that name in any letter case, or "".
std::string findFile(const std::string& folder, std::span<const FolderEntry> entries, std::string_view name);
/// The folder's own name, however its path is spelled.
std::string realName(const std::string& folder, const Context& context);
/// Absolute, with links resolved in all but the last component.
std::string absolutePath(const std::string& path, const Context& context);

} // namespace cairn
