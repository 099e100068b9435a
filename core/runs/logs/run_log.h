/// The logs that were read for a run, and how their rows were matched to its checkpoints.
#pragma once

#include "core/runs/logs/history.h"

#include <string_view>

namespace cairn {

/// What shows that a checkpoint's counter and a log's row mean the same moment.
enum class Proof : std::uint8_t {
    Rule,         ///< The framework that wrote both counts in a known way.
    Told,         ///< The user gave the offset.
    SharedValue,  ///< The checkpoints hold a value that the log holds too.
    EqualRanges,  ///< The first and the last save fall on the first and the last row.
    SameStart,    ///< Both show where they began to count.
    SameEnd,      ///< The last save falls on the last row, and nothing speaks for another offset.
    SameSteps,    ///< The log has its scores at the very counts of the saves, and none next to them.
    Improvements, ///< The saves are exactly the rows in which a score improved.
};

std::string_view nameOf(Proof proof);
std::string_view nameOf(Axis axis);

struct LogMatch {
    Axis counter = Axis::Epoch;
    int offset = 0; ///< What was added to a checkpoint's own counter to get the log's.
    Proof proof = Proof::Rule;
    std::string sharedValue; ///< The log's name for it, with `Proof::SharedValue`.

    bool operator==(const LogMatch&) const = default;
};

struct RunLog {
    std::string path; ///< A file, or a folder of files that make one log.
    std::string id;   ///< Which record, where the file holds those of many runs.
    std::optional<LogMatch> match;
    std::string whyUnmatched; ///< Such as "its epochs could count from 0 or from 1".
};

/// The row of a log that gave a checkpoint a score.
struct LoggedAt {
    std::size_t log = 0; ///< Among the `logs` of its run.
    Axis counter = Axis::Epoch;
    double position = 0; ///< The row's own epoch or step.
};

} // namespace cairn
