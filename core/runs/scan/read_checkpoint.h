/// The second stage of a scan, which reads each checkpoint on its own.
#pragma once

#include "core/base/context.h"
#include "core/runs/contents/contents.h"
#include "core/runs/run.h"

namespace cairn {

/// False for a file that proves not to be a checkpoint, and whose name did not promise one.
bool deservesRow(const Checkpoint& checkpoint, const Contents& contents);
/// Fills in what a checkpoint's own files say, and returns whether it deserves its row.
bool readCheckpoint(Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context);
void readDump(Dump& dump, const Context& context);

} // namespace cairn
