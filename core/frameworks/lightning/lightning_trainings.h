/// Telling apart what Lightning leaves in one folder: several callbacks' files, and those of several trainings.
#pragma once

#include "core/base/context.h"
#include "core/frameworks/lightning/lightning_state.h"

namespace cairn {

/// The `dirpath` of the callbacks that saved into the folder where the checkpoint is now, though the run may have
/// moved since. Nothing where its callbacks have several, and none fits better than the rest.
std::optional<std::string> homeFolderOf(const Checkpoint& checkpoint, const Context& context);
/// Whether the callback may be one that saved into that folder.
bool savesHere(const CallbackState& callback, const std::optional<std::string>& home);

/// Sets the `training` and `generation` of each checkpoint.
void separateTrainings(Run& run, const Context& context);

} // namespace cairn
