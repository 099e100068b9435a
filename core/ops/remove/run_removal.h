/// What has to hold before a run's whole folder may go.
#pragma once

#include "core/ops/remove/named_targets.h"
#include "core/ops/remove/removal.h"

namespace cairn {

/// Throws where anything in it is pinned or being written, and where the folder is also that of a project.
void addWholeRun(const NamedTarget& target, FreedBytes& freed, RemovalPlan& plan, const Context& context);

} // namespace cairn
