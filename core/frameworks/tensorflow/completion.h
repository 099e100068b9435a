/// Completing a run of Keras or TensorFlow. One folder may hold the saves of both, so they do it in the same way.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

/// What `readState` keeps of a bundle.
struct BundleState {
    std::optional<std::int64_t> saveCounter;
};

/// Gives the framework the hooks that complete its runs and keep their records true.
void shareCompletion(Framework& framework);

} // namespace cairn
