/// Pairing the tensors of a GGUF file with those of the model that it was converted from.
#pragma once

#include "core/runs/contents/weight.h"

namespace cairn {

/// Gives each tensor the name and the layout of its source. In an architecture whose conversion Cairn does not know,
/// only values can prove a pair. The rest stay as they are. Returns notes on what was done.
std::vector<std::string> restoreSourceForm(WeightList& converted, Value metadata, const WeightList& source,
                                           Arena& arena, const Context& context);

} // namespace cairn
