/// Changes to files that happen together, and that can be undone.
#pragma once

#include "core/base/context.h"
#include "core/storage/stamp.h"

namespace cairn {

/// Removes, replaces or creates one path.
struct Change {
    Stamp target; ///< As it was when the plan was made; empty for a path to create.
    /// Creates the new file or link at a path of the journal's choosing. Null for a removal.
    std::function<void(const std::string& path, const Context&)> stage;
    /// Trainers rotate checkpoint folders by modification time, so losing a file must not make one look new.
    bool keepsFolderTime = false;
};

/// Replaces or creates a file with this text.
Change writingOf(std::string text, Stamp target);

/// Changes below one folder that happen all together or not at all, and that `undo` reverses.
struct Transaction {
    std::string root;
    std::string title;
    std::vector<Change> changes;
    std::vector<Stamp> reliedOn; ///< What the plan counts on to stay as it is.
    /// A folder below `root` that holds all the changes, and on which `undo` and `purge` find them too. It may be
    /// empty.
    std::string scope;
    bool sparesPins = false; ///< It is refused where something that it changes has been pinned since the plan.
};

/// Tells one change in a trash from all others, even from a later one with its number.
struct ChangeId {
    std::string folder; ///< The one that it was made on.
    std::string trashRoot;
    std::int64_t number = 0;
    std::int64_t timeNs = 0;
};

/// Whatever is removed or replaced goes to the trash of `root`. On any error or stop, the tree is put back.
/// Returns the change that can be undone, unless there was nothing to do.
std::optional<ChangeId> carryOut(const Transaction& transaction, const Context& context);
/// The same with no trash, so there is never a change to undo. It works on a full disk too, and where no trash can lie,
/// but then one change at a time.
std::optional<ChangeId> carryOutPermanently(const Transaction& transaction, const Context& context);

} // namespace cairn
