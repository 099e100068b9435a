#pragma once

#include "core/io/task.h"
#include "core/runs/run.h"

#include <span>

/// Picking one checkpoint among runs. Each function throws an error that says what to do where there is none.
namespace cairn {

struct Choice {
    RunPtr run;
    const Checkpoint* checkpoint = nullptr;
    std::vector<std::string> remarks; ///< What the user should know about how it was chosen.
};

/// The best score of all. The runs must agree on their metric and its direction.
Choice chooseBest(std::span<const RunPtr> runs, const std::string& where);
/// The furthest trained that can resume, and that is sound when read in full.
Choice chooseResumable(std::span<const RunPtr> runs, const std::string& where, const Task& task = {});
/// The only checkpoint or run there is; of a run, its best or else its newest.
Choice chooseToShow(std::span<const RunPtr> runs, const std::string& where);

/// As `chooseToShow`, but a link stands for its target.
Choice chooseToRead(std::span<const RunPtr> runs, const std::string& where, const Task& task = {});
/// The checkpoint at a path, or the one to show of the run there. A link stands for its target.
Choice chooseCheckpoint(const std::string& path, const Task& task = {});

/// Throws where a remote checkpoint could not be read, since a choice among the others may be the wrong one.
void requireFetched(std::span<const RunPtr> runs);

} // namespace cairn
