/// What the scripts that save through accelerate have in common.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// Gives each folder whose name starts as "checkpoint-500" that step, as the scripts do when they resume. The number
/// in accelerate's own "checkpoint_3" only counts saves.
void takeStepsFromFolderNames(Run& run);

} // namespace cairn
