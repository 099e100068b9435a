/// Looking around a run for validation scores that its checkpoints lack.
#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"

#include <string>

namespace cairn {

bool hasHeldOutScore(const History& history);
/// A CSV or JSON-lines log in or near a run's folder that has a metric of held-out data, or "".
std::string findValidationLog(const std::string& runFolder, const Context& context);

} // namespace cairn
