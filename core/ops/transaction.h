#pragma once

#include "core/io/stamp.h"
#include "core/io/task.h"

namespace cairn {

/// Removes, replaces or creates one path.
struct Change {
    Stamp target; ///< As it was when the plan was made; empty for a path to create.
    /// Creates the new file or link at a path of the journal's choosing. Null for a removal.
    std::function<void(const std::string& path, const Task&)> stage;
    /// Trainers rotate checkpoint folders by modification time, so losing a file must not make one look new.
    bool keepsFolderTime = false;
};

/// Changes below one folder that happen all together or not at all, and that `undo` reverses.
struct Transaction {
    std::string root;
    std::string title;
    std::vector<Change> changes;
    std::vector<Stamp> reliedOn; ///< What the plan counts on to stay as it is.
};

/// Whatever is removed or replaced goes to the trash under `root`. On any error or stop, the tree is put back.
void carryOut(const Transaction& transaction, const Task& task = {});
/// The same with no trash, so it cannot be undone. It works on a full disk too, but then one change at a time.
void carryOutPermanently(const Transaction& transaction, const Task& task = {});

} // namespace cairn
