/// What Cairn does with the names and keys of a `Framework`. A hook that replaces one of these can call it too.
#pragma once

#include "core/runs/contents/contents.h"
#include "core/runs/framework.h"

namespace cairn {

/// False for a framework that has no markers.
bool hasRunMarkers(const Folder& folder, const Framework& framework);
/// Takes the checkpoints in and just below a folder that has the framework's markers, each with its companions.
bool claimByTable(const Framework& framework, Folder& folder, Run& run);
/// Reads the counters and scores under the framework's keys.
void readByTable(const Framework& framework, const Contents& contents, SourceCache& cache, Checkpoint& checkpoint);
/// Adds what the checkpoints' names say, and then the framework's settings, logs, monitor and pointers.
void completeByTable(const Framework& framework, Run& run, const Context& context);

} // namespace cairn
