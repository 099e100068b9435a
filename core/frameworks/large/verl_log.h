/// verl's logs, and the score that ranks its steps.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

/// `steps` is the folder of the step folders, which is "checkpoints/<project>/<experiment>" by default.
void addVerlLog(const std::string& steps, Run& run, const Context& context);

} // namespace cairn
