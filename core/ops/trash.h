#pragma once

#include "core/io/task.h"
#include "core/ops/journal.h"

/// The changes that Cairn has made in and below a folder: listing, reversing and purging them.
namespace cairn {

struct TrashEntry {
    ChangeFolder folder;
    Phase phase;
    Journal journal;         ///< With only a title and a time where it cannot be read.
    std::uint64_t bytes = 0; ///< What purging it frees.

    /// "prune, 3 removed, 1 replaced, 1.2 GB"
    std::string summary() const;
};

/// Oldest first.
std::vector<TrashEntry> listTrash(const std::string& folder, const Task& task = {});

std::uint64_t bytesIn(const std::vector<TrashEntry>& entries);

struct UndoReport {
    std::string title;
    std::vector<std::string> restored;
    /// Paths that a newer file has taken. Their originals stay in the trash, for another undo.
    std::vector<std::string> conflicts;
    std::vector<std::string> recreated; ///< Folders that had been renamed or deleted since.
};

/// Reverses the newest change, be it finished or interrupted. Nothing where there is none.
std::optional<UndoReport> undo(const std::string& folder, const Task& task = {});
std::optional<UndoReport> previewUndo(const std::string& folder, const Task& task = {});
/// Returns what was deleted. Refuses while a change is interrupted, since its files belong back in the tree.
std::vector<TrashEntry> purge(const std::string& folder, const Task& task = {});
/// Those made on the folders above this one, the nearest first.
std::vector<ChangeFolder> changesAbove(const std::string& folder);

/// For a change that is open or done, with the folder locked.
UndoReport reverse(const ChangeFolder& change);
void requireFinished(const ChangeFolder& change);

} // namespace cairn
