/// What a `.nemo` archive is to a run: a finished model with its configuration.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

bool isArchive(const Checkpoint& row);
/// Marks the slices of a model that ranks divide, and notes the ranks that are missing.
void reviewArchives(Contents& contents);
/// An archive has no counter and no score by which a rule could choose it, so each is kept.
void mentionArchives(Run& run);
/// Gives the framework the hooks that know an archive, and read its configuration.
void readArchivesFor(Framework& framework);

} // namespace cairn
