/// The folder that holds a run's logs and settings, where no framework says which that is.
#pragma once

#include "core/runs/run.h"

namespace cairn {

class Frameworks;

/// Moves the home above a folder such as "weights", where the run's log lies up there.
void settleHome(Run& run, const Context& context);
/// Takes a file such as "config.yaml" in the run's folder or its home, where the run has none yet.
void findSettingsFile(Run& run, const Frameworks& frameworks, const Context& context);

} // namespace cairn
