/// Joining a model with the files that were saved beside it.
#pragma once

#include "core/runs/run.h"

#include <functional>

namespace cairn {

/// Makes one row of a model's file and those that were saved with it, such as `model_epoch5.pt` and
/// `optimizer_epoch5.pt`. A file that could belong to several models, or that `staysApart`, keeps its own row.
void attachCompanions(Run& run, const std::function<bool(const Checkpoint&)>& staysApart);

} // namespace cairn
