/// Proving a log's offset from the counts alone. docs/logs.md lists the rules.
#pragma once

#include "core/runs/matching/counted_log.h"

#include <array>
#include <span>

namespace cairn {

/// A loop counts from 0 or from 1, in its names as in its log, so the two differ by at most one.
constexpr std::array likelyOffsets{0, 1, -1};

struct SaveCounts {
    std::vector<double> counts; ///< Distinct, and in rising order.
    /// The count of the first epoch, where files show it by storing one number and having the next in their names.
    std::optional<int> firstCount;
    bool endsWithLast = false; ///< The furthest is a file that each epoch overwrites, such as `last.pt`.
};

/// Nothing where the counts leave more than one offset open.
std::optional<LogMatch> proveByRanges(const SaveCounts& saves, CountedLog& log, const Reading& reading);

} // namespace cairn
