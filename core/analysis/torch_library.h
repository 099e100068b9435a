/// The way in to the maths that needs LibTorch.
#pragma once

#include "core/torch/api.h"

namespace cairn {

/// Loads LibTorch the first time.
const torchlib::Api& torchApi();

} // namespace cairn
