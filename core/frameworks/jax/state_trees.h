/// What the keys of a JAX training state mean, whether Flax or Orbax wrote it.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

/// Sorts the tensors of such files into weights, optimizer state, averages and the rest. Other files are left alone.
void sortStateTrees(Contents& contents);
/// Gives the framework the hooks that find a state's step, and whether it is a model and can resume.
void readStateTreesFor(Framework& framework);

} // namespace cairn
