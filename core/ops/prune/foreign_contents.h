/// What its owner has put into a checkpoint's folder, and must not go with it unseen.
#pragma once

#include "core/runs/frameworks.h"
#include "core/storage/stamp.h"

#include <set>

namespace cairn {

/// A run that was started inside the folder has no rows of its own. With `holdsAnyFiles`, the user chooses the files,
/// so those at the top are the checkpoint's own whatever their names.
bool holdsOtherCheckpoints(const Stamp& stamp, std::span<const Framework* const> conventions, bool holdsAnyFiles);

/// Folders with a model's file that is not usual in their run, such as an export or a conversion.
std::set<const Checkpoint*> findFoldersWithExtraModels(const Run& run, const Frameworks& frameworks);

} // namespace cairn
