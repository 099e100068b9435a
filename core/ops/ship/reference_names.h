/// Checking weights against a model whose configuration they are to be loaded with.
#pragma once

#include "core/ops/export/output_plan.h"
#include "core/runs/contents/weight.h"

namespace cairn {

/// `from_pretrained` gives random values to each weight that it does not find, and only warns. So where `folder` has
/// weights, this takes off the prefix that a wrapper has put before their names, and throws where they are another
/// model's.
void fitNamesTo(const std::string& folder, WeightList& weights, OutputPlan& plan, const Context& context);

} // namespace cairn
