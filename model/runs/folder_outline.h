/// The folders that hold the runs, for where those are nested.
#pragma once

#include "model/runs/standings.h"
#include "model/shell/outline_model.h"

namespace cairn {

/// Name and count of runs. Empty unless the runs lie in several groups. A row's key is its folder, and the first row's
/// is
/// "", for all.
Outline folderOutline(const Standings& standings);

} // namespace cairn
