#pragma once

#include "core/runs/contents/contents.h"
#include "core/runs/run.h"

namespace cairn {

/// False for a file that proves not to be a checkpoint, and whose name did not promise one.
bool deservesRow(const Checkpoint& checkpoint, const Contents& contents);
/// Fills in what a checkpoint's own files say, and returns whether it deserves its row.
bool readCheckpoint(Checkpoint& checkpoint, const Context& context);
void readDump(Dump& dump);

} // namespace cairn
