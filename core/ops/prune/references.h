/// What other files say of the checkpoints below a folder: the pointers and adapters that name them.
#pragma once

#include "core/base/context.h"
#include "core/ops/prune/prune_plan.h"
#include "core/runs/frameworks.h"

#include <span>

namespace cairn {

struct Reference {
    const Checkpoint* checkpoint;
    Reason reason;
};

/// Whether a file of this name is a pointer, or an adapter's configuration.
bool mayNameCheckpoints(std::string_view fileName, const Frameworks& frameworks);
/// Such files in the folder above `root`, and the adapters in the folders beside it.
std::vector<std::string> findNamingFilesAround(const std::string& root, const Frameworks& frameworks,
                                               const Context& context);
/// What the files name. One that cannot be read may name anything below its folder.
std::vector<Reference> findReferences(std::span<const std::string> files, std::span<const RunPtr> runs,
                                      const std::string& root, const Frameworks& frameworks, const Context& context);

} // namespace cairn
