/// Repairing `last_checkpoint`, the file from which MMEngine and detectron2 learn where to resume.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

enum class PointerSpelling : std::uint8_t { AbsolutePath, Name };

/// Its path, if the run has one.
std::vector<std::string> lastCheckpointFiles(const Run& run, const Context& context);
/// Nothing where the trainer would find the run's own checkpoint by it. A target that is gone gives way to the newest
/// checkpoint that can resume.
std::optional<RecordEdit> repairLastCheckpoint(const std::string& path, PointerSpelling spelling, const Run& run,
                                               const Context& context);

} // namespace cairn
