/// The way in to the maths that needs LibTorch.
#pragma once

#include "core/torch/api.h"

namespace cairn {

/// Loads LibTorch the first time.
const torchlib::Api& torchApi();
/// For a plan that will need it, so that its lack shows before anything is written, and while another machine can still
/// take the job.
inline void requireTorch() {
    torchApi();
}

} // namespace cairn
