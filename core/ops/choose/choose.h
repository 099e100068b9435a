/// Picking one checkpoint among runs. Where there is none, or only a guess, each function throws an error that says
/// what to do.
#pragma once

#include "core/base/context.h"
#include "core/runs/scan/scan.h"

#include <span>

namespace cairn {

struct Choice {
    RunPtr run;
    const Checkpoint* checkpoint = nullptr;
    std::vector<std::string> remarks; ///< What the user should know about how it was chosen.
    std::optional<Doubt> doubt; ///< Set for a best by training loss, which will do for reading but not for replacing.
};

/// The best of all. The runs must agree on their metric and its direction.
Choice chooseBest(std::span<const RunPtr> runs, const std::string& where);
/// The latest that can resume, and that is sound when read in full.
Choice chooseResumable(std::span<const RunPtr> runs, const std::string& where, const Context& context);
/// The only checkpoint or run there is; of a run, its most notable. This alone may be a guess, and then says so.
Choice chooseToShow(std::span<const RunPtr> runs, const std::string& where, const Context& context);
/// The only checkpoint or run there is; of a run, its best, or its latest where it has no scores.
Choice chooseToUse(std::span<const RunPtr> runs, const std::string& where, const Context& context);

/// As `chooseToUse` for the checkpoints of one run. It never touches the disk.
Choice chooseWithin(const RunPtr& run);
/// As `chooseToUse`, but a link stands for its target.
Choice chooseToRead(std::span<const RunPtr> runs, const std::string& where, const Context& context);
/// The checkpoint at a path, or the one to use of the run there. A link stands for its target.
Choice chooseCheckpoint(const std::string& path, const Context& context, const RankOptions& options = {});

/// Says what ranks a run, where Cairn and not the run or the user has settled that.
std::optional<std::string> remarkOnRanking(const Run& run);

/// Without the runs that hold no model, and without the final models that a run's script saved below it.
std::vector<RunPtr> trainingsAmong(std::span<const RunPtr> runs);

} // namespace cairn
