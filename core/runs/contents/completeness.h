#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

/// Notes the shards, ranks and files that a folder checkpoint lacks, and joins ZeRO's weights where all are there.
/// An index decides what its shards hold, so this also marks their leftovers.
void completeFolder(const Checkpoint& checkpoint, Contents& contents);

} // namespace cairn
