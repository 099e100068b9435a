#pragma once

#include "core/runs/checkpoint.h"

namespace cairn {

/// Takes the step, epoch and scores from the checkpoint's `trainer_state.json`, if it has one.
void readTrainerState(Checkpoint& checkpoint);

} // namespace cairn
