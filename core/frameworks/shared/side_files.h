/// Joining files to checkpoints that have been read, for a trainer that only their contents give away.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

/// Makes the file part of the checkpoint, if it exists, and says whether it does.
bool attachSideFile(Checkpoint& checkpoint, const std::string& path, FileRole role, const Context& context);
/// Removes the rows of the files that have become part of another, unless the user asked for them by name.
void dropAttachedRows(Run& run);
/// Notes that the checkpoint lacks a file, without which training cannot go on from it.
void noteCannotResume(Checkpoint& checkpoint, std::string_view missingName);
/// The path of the file, or "" where the folder has none of that name.
std::string fileIn(const std::string& folder, std::string_view name, const Context& context);

} // namespace cairn
