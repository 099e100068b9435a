/// What the front ends take for granted of the engine's answers. One from another machine has to be checked for it.
#pragma once

#include "core/engine/requests.h"

namespace cairn {

/// Each throws `Corrupt` where the fields contradict each other.
void requireConsistent(const Checkpoint& checkpoint);
void requireConsistent(const History& history);
void requireConsistent(const TensorInfo& tensor);
void requireConsistent(const Tile& tile);
void requireConsistent(const RunPlan& plan);
void requireConsistent(const ComparisonReport& report);
void requireConsistent(const PlannedOutput& plan);

} // namespace cairn
