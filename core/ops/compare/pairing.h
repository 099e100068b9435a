/// Which tensor of one side of a comparison is which of the other.
#pragma once

#include "core/ops/compare/sides.h"

namespace cairn {

/// Adds a row for each pair, and for each tensor without a partner. A name that recurs gives way to its long form.
void pairTensors(ComparedSide& a, ComparedSide& b, Comparison& comparison);

} // namespace cairn
