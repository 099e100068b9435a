#pragma once

#include "core/io/task.h"
#include "core/runs/sections.h"

namespace cairn {

/// One opened document of a checkpoint.
struct Part {
    FileRole role;
    DocumentPtr document;
    std::vector<Section> sections; ///< Of each of its tensors.
    bool isJoined = false;         ///< Put together from other parts' bytes, and not a file of its own.
};

struct LocatedProblem {
    std::string path;
    Problem problem;
};

/// Everything in a checkpoint that can be learnt without reading tensors.
struct Contents {
    std::vector<Part> parts;
    std::vector<LocatedProblem> problems; ///< Unreadable and damaged files, missing shards and missing ranks.
    bool isUnknownFormat = false;         ///< Of a single file.

    /// The part read from the file of that name, or null.
    const Part* find(std::string_view fileName) const;
};

/// Never throws for a bad file: that becomes a problem. `cache` keeps the last files open.
Contents openContents(const Checkpoint& checkpoint, SourceCache& cache, const Task& task = {});
Contents openContents(const Checkpoint& checkpoint, const Task& task = {});

} // namespace cairn
