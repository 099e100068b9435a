#pragma once

#include "core/runs/contents.h"

namespace cairn {

/// Notes the shards, ranks and files that a folder checkpoint lacks, and joins ZeRO's weights where all are there.
void completeFolder(const Checkpoint& checkpoint, Contents& contents);

} // namespace cairn
