/// Finding the checkpoint or the run that a path names, for the commands that act on exactly that.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

struct NamedTarget {
    std::string path; ///< With the links above it resolved.
    RunPtr run;
    const Checkpoint* checkpoint = nullptr; ///< Null where the path is the run's folder.
    std::vector<RunPtr> inside;             ///< For a run: all that a scan finds in its folder, itself included.
};

/// Throws for a path that is neither, such as a folder of several runs, a log or a data set.
NamedTarget findNamedTarget(const std::string& path, const Context& context);

} // namespace cairn
