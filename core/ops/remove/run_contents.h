/// Whether all that a run's folder holds is the run's, so that the folder may go as a whole.
#pragma once

#include "core/ops/remove/named_targets.h"
#include "core/storage/stamp.h"

namespace cairn {

/// The files that belong to no checkpoint or dump, the largest first. Throws for the first that no training is known to
/// write, since a loop that saves into its working folder makes a run of a whole project.
std::vector<std::string> requireOnlyRunFiles(const NamedTarget& target, const Stamp& stamp);

} // namespace cairn
