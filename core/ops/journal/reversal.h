/// Putting back what one change took out of the tree.
#pragma once

#include "core/ops/journal/change_folder.h"

#include <set>

namespace cairn {

struct UndoReport {
    std::string title;
    std::vector<std::string> restored;
    /// Paths that something newer has taken. Their originals stay in the trash, for another undo.
    std::vector<std::string> conflicts;
    std::vector<std::string> lost;      ///< Paths whose originals have vanished from the trash.
    std::vector<std::string> recreated; ///< Folders that had been renamed or deleted since.
    /// The conflicts of newer changes, which were passed over to reach this one.
    std::vector<std::string> waiting;

    bool isComplete() const { return conflicts.empty() && lost.empty(); }
};

/// Absolute paths that a newer change has still to put back. A step at or below one counts as a conflict, since what
/// lies there now is not what the step left.
using ClaimedPaths = std::set<std::string>;

/// For a change that is open, done or blocked, with its folder locked.
UndoReport reverse(const ChangeFolder& change, const ClaimedPaths& claimed = {});
/// What `reverse` would report. It changes nothing.
UndoReport previewReversal(const ChangeFolder& change, const ClaimedPaths& claimed = {});
/// Adds the paths that undoing this change would still touch.
void addClaims(const ChangeFolder& change, const Journal& journal, ClaimedPaths& claimed);

} // namespace cairn
