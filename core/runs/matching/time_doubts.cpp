#include "core/runs/matching/time_doubts.h"

#include "core/base/clock.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

/// Copying a large run, or evaluating it afterwards, can take days.
constexpr double longestGapSeconds = 7 * 24 * 3600;

double secondsOf(std::int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / nanosecondsPerSecond;
}

/// As the files are that a longer, earlier training left beside those of a rerun.
bool hasOlderTail(Rows rows, Counter counter) {
    std::ranges::sort(rows, {}, [&](const Checkpoint* row) { return countOf(*row, counter); });
    double newest = -HUGE_VAL;
    for (const Checkpoint* row : rows) {
        if (standsApart(*row))
            continue;
        if (newest - secondsOf(row->modifiedNs) > longestGapSeconds)
            return true;
        newest = std::max(newest, secondsOf(row->modifiedNs));
    }
    return false;
}

} // namespace

bool isAnEpochAheadOfLog(Rows rows, Counter counter, std::int64_t logModifiedNs) {
    constexpr double shortestTellingNs = 60.0 * nanosecondsPerSecond;
    const auto count = [&](const Checkpoint* row) { return countOf(*row, counter).value_or(0); };
    std::ranges::sort(rows, std::greater(), count);
    const auto before = std::ranges::find_if(rows, [&](const Checkpoint* row) { return count(row) < count(rows[0]); });
    if (before == rows.end())
        return false;
    const auto newest = static_cast<double>(rows[0]->modifiedNs);
    const double epochNs = (newest - static_cast<double>((*before)->modifiedNs)) / (count(rows[0]) - count(*before));
    const double leadNs = newest - static_cast<double>(logModifiedNs);
    return leadNs > std::max(shortestTellingNs, epochNs / 2) && leadNs < 1.5 * epochNs;
}

std::string whyUntimely(const MatchedRows& part, CountedLog& log, std::optional<std::int64_t> logModifiedNs) {
    double firstSave = HUGE_VAL;
    for (const Checkpoint* row : part.rows) {
        const double saved = secondsOf(row->modifiedNs);
        firstSave = std::min(firstSave, saved);
        const auto count = countOf(*row, part.reading.own);
        if (!count || row->modifiedNs == 0)
            continue;
        const Point* point = log.find(*log.keyCurve(), part.reading.logged, *count + part.match.offset);
        if (point != nullptr && point->time - saved > longestGapSeconds)
            return "its rows were written over a week after the checkpoints";
    }
    if (logModifiedNs && firstSave - secondsOf(*logModifiedNs) > longestGapSeconds)
        return "it ended over a week before the first checkpoint was saved";
    if (hasOlderTail(part.rows, part.reading.own))
        return "the later checkpoints are over a week older than the earlier ones";
    return "";
}

} // namespace cairn
