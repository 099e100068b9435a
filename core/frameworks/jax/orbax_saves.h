/// The folder of one Orbax save: its items, its commit marks and its metrics.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

/// Lies at the top of a save, and lists its items.
constexpr std::string_view saveMetadataName = "_CHECKPOINT_METADATA";
constexpr std::string_view commitMarkName = "commit_success.txt";
constexpr std::string_view metricsFile = "metrics/metrics";
/// Part of a folder's name until the save is whole.
constexpr std::string_view temporaryMark = ".orbax-checkpoint-tmp";

/// Whether the row has a file at this path below its folder.
bool hasFileAt(const Checkpoint& checkpoint, std::string_view relative);
/// Gives the framework the hooks that check such a folder and read its metrics. They leave other folders alone.
void readOrbaxSavesFor(Framework& framework);

} // namespace cairn
