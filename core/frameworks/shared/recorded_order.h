/// Putting checkpoints in the order that their trainer recorded, where neither names nor counters can be relied on.
#pragma once

#include "core/runs/checkpoint.h"

#include <span>

namespace cairn {

/// Makes one training of the saves, in this order. An epoch or a step that would contradict the order, since it falls
/// or only some saves have it, is dropped.
void adoptRecordedOrder(std::span<Checkpoint* const> oldestFirst);

} // namespace cairn
