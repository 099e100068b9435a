/// The inspector's outlines. A row's key is the path of the checkpoint or file that it leads to.
#pragma once

#include "core/engine/engine.h"
#include "model/shell/outline_model.h"

namespace cairn {

/// Name, value: its train state, and its metrics with their sources.
Outline stateOutline(const Checkpoint& checkpoint, const CheckpointDetails& details);
/// Name, value.
Outline propertyOutline(const Properties& properties);
/// Name, size.
Outline fileOutline(const Checkpoint& checkpoint);
/// Checkpoint, score.
Outline bestKOutline(const Run& run);

} // namespace cairn
