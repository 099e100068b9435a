/// A look at a checkpoint's weights that takes about as long for any size of model.
#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

/// The name of a weight that holds NaN or Inf, or "". Small models are read whole. Of the others it reads the start of
/// tensors from all through the network, since one step after a NaN has appeared, the gradients have spread it.
std::string findNonFiniteWeight(const Contents& contents, const Context& context);

} // namespace cairn
