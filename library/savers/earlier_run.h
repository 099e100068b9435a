/// Keeps a new run from overwriting what an earlier one left in its folder.
#pragma once

#include "core/base/context.h"
#include <string>

namespace cairn {

/// Moves the checkpoints of a `TrainingGuard` and their log, if there are any, to the first free folder such as
/// "run-v0", with a warning.
void setGuardFilesAside(const std::string& root, const Context& context);

} // namespace cairn
