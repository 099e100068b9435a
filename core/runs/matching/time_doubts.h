/// What the times of files and rows say against a match. They never speak for one, since copying changes them.
#pragma once

#include "core/runs/matching/training_match.h"

namespace cairn {

/// Whether the newest save came about an epoch after the log's last row, so that its own row is yet to be written.
bool isAnEpochAheadOfLog(std::vector<Checkpoint*> rows, Counter counter, std::int64_t logModifiedNs);
/// Why the saves and the log's rows seem to be of different jobs, or "".
std::string whyUntimely(const MatchedRows& part, CountedLog& log, std::optional<std::int64_t> logModifiedNs);

} // namespace cairn
