/// The window's outlines. A row's key is the path of the checkpoint or dump that it leads to.
#pragma once

#include "core/engine/engine.h"
#include "model/shell/outline_model.h"

namespace cairn {

/// Name, value.
Outline overviewOutline(const Checkpoint& checkpoint, const CheckpointDetails& details);
/// Checkpoint, state, score, monitor, source.
Outline bestKOutline(const Run& run);
/// Run or checkpoint, size, a bar, and a column for each section. The largest come first.
Outline diskOutline(std::span<const RunPtr> runs, const std::string& folder);
/// One column.
Outline checkOutline(std::span<const RunCheck> checks, const std::string& folder);

} // namespace cairn
