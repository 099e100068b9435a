/// Setting one training's checkpoints against one log.
#pragma once

#include "core/runs/matching/found_log.h"
#include "core/runs/matching/shared_values.h"
#include "core/runs/matching/trainings.h"

namespace cairn {

/// Checkpoints that count alike, and how their counter finds their rows.
struct MatchedRows {
    std::vector<Checkpoint*> rows;
    Reading reading;
    LogMatch match;
};

struct TrainingMatch {
    std::vector<MatchedRows> parts; ///< Empty where no offset is proved.
    int sharedDigits = 0;           ///< In which the checkpoints' own scores agree with the log's.
    bool isContradicted = false;    ///< They hold scores that the log should have, and does not.
    bool hasCommonCounter = false;  ///< An offset would be enough to match them.
    bool isUntimely = false;        ///< The times of the files and the rows are too far apart for one job.
    std::string whyWithheld;        ///< What speaks against the match that the counts allow.
};

struct MatchOptions {
    std::optional<int> offset;                 ///< As the user gave it.
    std::optional<std::int64_t> logModifiedNs; ///< Times can withhold a proof, though they never give one.
};

TrainingMatch matchTraining(const Training& training, const Run& run, const FoundLog& found, CountedLog& log,
                            const MatchOptions& options);

} // namespace cairn
