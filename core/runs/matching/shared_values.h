/// Comparing the scores that checkpoints hold, or have in their names, with those of a log.
#pragma once

#include "core/runs/matching/counted_log.h"
#include "core/runs/run.h"

#include <set>
#include <span>

namespace cairn {

/// One score of several checkpoints.
struct HeldScore {
    struct Value {
        Checkpoint* row;
        double value;
        double precision; ///< The unit of its last digit in a name, or 0 where it is stored in full.
    };

    std::string name; ///< Empty for an unlabelled decimal.
    std::vector<Value> values;
};

std::vector<HeldScore> scoresHeldBy(std::span<Checkpoint* const> rows, const Run& run);

struct Agreement {
    LogMatch match;
    int digits = 0;                        ///< How many significant digits agree, in all.
    std::set<const Checkpoint*> strangers; ///< They hold the value too, but not the log's.
};

/// The offset at which most checkpoints hold a curve's values, where no other fits as many.
std::optional<Agreement> proveBySharedValue(std::span<const HeldScore> scores, CountedLog& log, const Reading& reading);
/// The significant digits of the scores that the log has anywhere in a curve of the same name.
int digitsFoundIn(std::span<const HeldScore> scores, const History& history);
/// Whether both have a validation score of one name, and none of the checkpoints' values is in the log.
bool contradicts(std::span<const HeldScore> scores, const History& history);
/// The same for several values that are labelled as the training's. They may be of one batch, so this is only a doubt.
bool differsInTraining(std::span<const HeldScore> scores, const History& history);
/// Equal but for the rounding that a log's writer, or a spreadsheet, may have done.
bool isSameButRounded(double first, double second);

} // namespace cairn
