/// How much space a prune really frees on a remote.
#pragma once

#include "core/base/context.h"
#include "core/ops/prune/prune_plan.h"

namespace cairn {

/// A bucket with versioning keeps whatever is deleted, so a plan for one frees nothing. Corrects the plan's figures,
/// and says why in its warnings. Leaves other plans as they are.
void discountKeptVersions(PrunePlan& plan, const Context& context);

} // namespace cairn
