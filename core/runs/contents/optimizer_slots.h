/// Matching an optimizer's tensors to the parameters that they belong to.
#pragma once

#include "core/runs/contents/contents.h"

#include <unordered_map>

namespace cairn {

/// The name of the parameter that each optimizer tensor belongs to, where that is certain. Optimizers know
/// parameters only by number or address, so they are matched to the weights by order and shape.
std::unordered_map<const Tensor*, std::string> nameOptimizerSlots(const Contents& contents);

} // namespace cairn
