/// The changes that Cairn has made on a folder and on those below it: listing, reversing and purging them.
#pragma once

#include "core/base/context.h"
#include "core/ops/journal/reversal.h"
#include "core/ops/journal/transaction.h"

namespace cairn {

struct TrashEntry {
    ChangeFolder folder;
    Phase phase;
    Journal journal;         ///< With only a title and a time where it cannot be read.
    std::uint64_t bytes = 0; ///< What purging it frees.

    ChangeId id() const;
    /// "prune, 3 removed, 1 replaced, 1.2 GB"
    std::string summary() const;
};

/// Oldest first.
std::vector<TrashEntry> listTrash(const std::string& folder, const Context& context);

std::uint64_t bytesIn(const std::vector<TrashEntry>& entries);

/// Of entries that are listed oldest first, the one that `undo` reverses, or null. It is the newest, unless an earlier
/// undo has left that one with nothing but conflicts.
const TrashEntry* nextToUndo(const std::vector<TrashEntry>& entries);

/// Reverses the next change, be it finished or interrupted. Nothing where there is none.
std::optional<UndoReport> undo(const std::string& folder, const Context& context);
std::optional<UndoReport> previewUndo(const std::string& folder, const Context& context);
/// Reverses this change and no other, whatever has been done since. Nothing where it has left the trash.
std::optional<UndoReport> undoOnly(const ChangeId& change, const Context& context);

/// Returns what was deleted. Refuses while a change is interrupted, since its files belong back in the tree.
std::vector<TrashEntry> purge(const std::string& folder, const Context& context);
/// The same for these entries alone, as far as they are still as they were listed.
std::vector<TrashEntry> purgeOnly(const std::vector<TrashEntry>& listed, const Context& context);

} // namespace cairn
