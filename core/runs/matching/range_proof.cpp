#include "core/runs/matching/range_proof.h"

#include "core/base/text.h"
#include "core/runs/logs/placeholders.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

using Counts = std::vector<double>;
using Costs = std::vector<std::pair<double, double>>;

/// Fewer saves than this can lie on a run's improvements, or in a row, by chance.
constexpr std::size_t fewestToShowAHabit = 3;

bool has(const Counts& counts, double count) {
    return std::ranges::binary_search(counts, count);
}

bool hasNeighbours(const Counts& counts) {
    return std::ranges::adjacent_find(counts, [](double a, double b) { return b - a <= 1; }) != counts.end();
}

/// Whether the counts, each plus `shift`, are p, 2p, 3p and so on.
bool areMultiples(const Counts& counts, double shift = 0) {
    const double period = counts.front() + shift;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        if (counts[i] + shift != period * static_cast<double>(i + 1))
            return false;
    }
    return counts.size() > 1;
}

bool areEvenlySpaced(const Counts& counts) {
    return counts.size() < fewestToShowAHabit || areMultiples(counts, counts[1] - 2 * counts[0]);
}

/// Also where a prune has left only some of them.
bool seemPeriodic(const Counts& counts, double shift = 0) {
    constexpr std::int64_t shortestTellingPeriod = 5;
    std::int64_t period = 0;
    for (const double count : counts)
        period = std::gcd(period, wholeNumber(std::abs(count + shift)).value_or(1));
    return areMultiples(counts, shift) || (counts.size() > 1 && period >= shortestTellingPeriod);
}

/// A curve's values by count, with the sign that makes the lowest the best.
Costs costsOf(const std::string& name, const Curve& curve, Mode mode, CountedLog& log, Axis counter) {
    const Placeholders placeholders(name, curve);
    Costs costs;
    for (const double count : log.countsOf(curve, counter)) {
        const Point* point = log.find(curve, counter, count);
        if (point != nullptr && std::isfinite(point->value) && !placeholders.includes(*point))
            costs.emplace_back(count, mode == Mode::Min ? point->value : -point->value);
    }
    return costs;
}

/// As a loop leaves them that saves whenever it is better than ever before.
bool areImprovements(const Counts& counts, const Costs& costs) {
    Counts improvements;
    double best = HUGE_VAL;
    for (const auto& [count, cost] : costs) {
        if (cost < best) {
            best = cost;
            improvements.push_back(count);
        }
    }
    return counts.size() >= fewestToShowAHabit && counts == improvements;
}

/// As a prune or a top-k saver leaves them: the best few, and perhaps the last few.
bool areBestAndLast(Counts counts, const Costs& costs) {
    double bestLeftOut = HUGE_VAL;
    for (const auto& [count, cost] : costs)
        bestLeftOut = has(counts, count) ? bestLeftOut : std::min(bestLeftOut, cost);
    for (auto last = costs.rbegin(); last != costs.rend() && !counts.empty() && counts.back() == last->first; ++last)
        counts.pop_back();
    const auto isAmongBest = [&](double count) {
        const auto found = std::ranges::lower_bound(costs, count, {}, &Costs::value_type::first);
        return found != costs.end() && found->first == count && found->second < bestLeftOut;
    };
    return !counts.empty() && std::ranges::all_of(counts, isAmongBest);
}

class RangeProof {
public:
    RangeProof(const SaveCounts& saves, CountedLog& log, const Reading& reading)
        : saves_(saves.counts), firstCount_(saves.firstCount), endsWithLast_(saves.endsWithLast), log_(log),
          reading_(reading), scored_(log.countsOf(*log.keyCurve(), reading.logged)) {
        collectRows();
    }

    std::optional<LogMatch> prove() {
        // One row may be the summary of a whole training, and says nothing of a series.
        if (scored_.empty() || (scored_.size() == 1 && saves_.size() > 1))
            return std::nullopt;
        for (const auto& [proof, rule] : {std::pair(Proof::EqualRanges, &RangeProof::byEqualRanges),
                                          std::pair(Proof::SameSteps, &RangeProof::bySameSteps),
                                          std::pair(Proof::Improvements, &RangeProof::byImprovements),
                                          std::pair(Proof::SameEnd, &RangeProof::bySameEnd),
                                          std::pair(Proof::SameStart, &RangeProof::bySameStart)}) {
            const std::optional<int> offset = (this->*rule)();
            if (offset && agreesWithFirstCount(*offset) && !isOpposedByScores(*offset))
                return LogMatch{reading_.logged, *offset, proof};
        }
        return std::nullopt;
    }

private:
    /// A row 0 without the training's values is an evaluation from before the first epoch.
    void collectRows() {
        if (reading_.own == Counter::Step) {
            rows_ = scored_;
            return;
        }
        double firstTrained = HUGE_VAL;
        for (const auto& [name, curve] : log_.history().curves) {
            if (!log_.countsAsKeyCurve(curve, reading_) || !isScoreName(name))
                continue;
            const Counts counts = log_.countsOf(curve, reading_.logged);
            Counts joined;
            std::ranges::set_union(rows_, counts, std::back_inserter(joined));
            rows_ = std::move(joined);
            if (splitOf(name) == Split::Training && !counts.empty())
                firstTrained = std::min(firstTrained, counts.front());
        }
        startsUntrained_ = has(rows_, 0) && firstTrained == 1;
        if (startsUntrained_)
            std::erase(rows_, 0);
    }

    /// Whether the log has a row for each epoch from its first, and calls that one by this count.
    bool logStartsAt(double count) const { return rows_.front() == count && has(rows_, count + 1); }

    /// Neither side counts from anything but 0 or 1.
    bool isPossible(int offset) const { return !(offset < 0 && logStartsAt(1)) && !(offset > 0 && logStartsAt(0)); }

    bool agreesWithFirstCount(int offset) const {
        const bool isKnown = firstCount_ && (logStartsAt(0) || logStartsAt(1));
        return !isKnown || *firstCount_ + offset == rows_.front();
    }

    /// Where a log starts at 1, names cannot run ahead of it, so a last save on the last row needs no more proof.
    bool isOpposedByScores(int offset) const {
        const bool isCertain = offset == 0 && logStartsAt(1) && endsMeet(0);
        return !isCertain && std::ranges::any_of(fitScores_, [&](const auto& other) { return other.first != offset; });
    }

    bool endsMeet(int offset) const { return saves_.back() + offset == rows_.back(); }

    std::optional<int> byEqualRanges() {
        if (startsUntrained_ && saves_.front() == 0 && endsMeet(0))
            return 0;
        for (const int offset : likelyOffsets) {
            const bool showsShift = saves_.size() > 1 && isPossible(offset);
            if (saves_.front() + offset == rows_.front() && endsMeet(offset) && (offset == 0 || showsShift))
                return offset;
        }
        return std::nullopt;
    }

    std::optional<int> bySameSteps() {
        if (hasNeighbours(scored_))
            return std::nullopt;
        std::vector<int> fitting;
        for (const int offset : likelyOffsets) {
            const auto hits = std::ranges::count_if(saves_, [&](double save) { return has(scored_, save + offset); });
            // Steps are large, so that they meet by no accident, and are often saved more than they are evaluated.
            const bool isEnough = hits == std::ssize(saves_) || (reading_.own == Counter::Step && hits > 0);
            const bool mayBeChance = hits == 1 && (offset != 0 || !reading_.sharesUnit());
            if (isEnough && !mayBeChance && isPossible(offset))
                fitting.push_back(offset);
        }
        return fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt;
    }

    void findOffsetsThatFitScores() {
        const bool isOddPair =
            saves_.size() == 2 && saves_.front() > 1 && !areMultiples(saves_) && !areMultiples(saves_, 1);
        for (const auto& [name, curve] : log_.history().curves) {
            const std::optional<Mode> mode = modeFromName(name);
            if (!mode || splitOf(name) == Split::Training || !log_.countsAsKeyCurve(curve, reading_))
                continue;
            const Costs costs = costsOf(name, curve, *mode, log_, reading_.logged);
            for (const int offset : likelyOffsets) {
                Counts shifted = saves_;
                for (double& count : shifted)
                    count += offset;
                if (!isPossible(offset))
                    continue;
                // Evenly spaced saves can be the best by chance, which is enough for a doubt but not for a proof.
                if (areImprovements(shifted, costs))
                    fitScores_[offset] = true;
                else if (areBestAndLast(shifted, costs))
                    fitScores_[offset] |= !areEvenlySpaced(saves_) || (isOddPair && endsMeet(offset));
            }
        }
    }

    std::optional<int> byImprovements() {
        findOffsetsThatFitScores();
        if (fitScores_.size() != 1 || !fitScores_.begin()->second)
            return std::nullopt;
        const int offset = fitScores_.begin()->first;
        return bySameEnd().value_or(offset) == offset ? std::optional(offset) : std::nullopt;
    }

    /// Saves at 5, 10 and 15 count from 1, since a loop that counts from 0 would have saved a 0 as well. Those at 4, 9
    /// and 14 count from 0.
    std::optional<int> bySameEnd() {
        const bool countFromOne = seemPeriodic(saves_);
        const bool countFromZero = saves_.front() > 1 && seemPeriodic(saves_, 1);
        // The last row of a log with gaps need not be the last epoch.
        if (!has(rows_, rows_.back() - 1))
            return countFromOne && areMultiples(rows_) && endsMeet(0) ? std::optional(0) : std::nullopt;
        if (!logStartsAt(0)) {
            if (endsMeet(0) && saves_.front() > 0 && (saves_.size() > 1 || reading_.sharesUnit()))
                return 0;
            return endsMeet(1) && logStartsAt(1) && countFromZero ? std::optional(1) : std::nullopt;
        }
        // Beside a log from 0, the last save may as well be a name from 1 for the epoch before the last.
        const bool endsInARow = has(saves_, saves_.back() - 1) && has(saves_, saves_.back() - 2);
        const bool isOfLastEpoch = endsWithLast_ || countFromZero || endsInARow;
        if (endsMeet(0) && isOfLastEpoch && !countFromOne && reading_.logged != Axis::Row)
            return 0;
        return endsMeet(-1) && countFromOne ? std::optional(-1) : std::nullopt;
    }

    std::optional<int> bySameStart() {
        if (reading_.own != Counter::Epoch || !(logStartsAt(0) || logStartsAt(1)))
            return std::nullopt;
        // Rows without an epoch may be of something else, unless they end before the next save was due.
        if (reading_.logged != Axis::Epoch) {
            const double period = saves_.size() > 1 ? saves_.back() - saves_[saves_.size() - 2] : 0;
            const double left = rows_.back() - rows_.front() - (saves_.back() - firstCount_.value_or(0));
            if (!firstCount_ || left < 0 || left >= period)
                return std::nullopt;
        }
        const bool savesFromOne = saves_.front() == 1 && has(saves_, 2) && has(saves_, fewestToShowAHabit);
        const bool startAlike = logStartsAt(0) ? saves_.front() == 0 && saves_.size() > 1 : savesFromOne;
        if (!firstCount_ && !startAlike)
            return std::nullopt;
        const int offset = firstCount_ ? static_cast<int>(rows_.front()) - *firstCount_ : 0;
        // A job that resumed may have written its log afresh, and counted from the start again.
        if (saves_.back() + offset > rows_.back() + 1)
            return std::nullopt;
        // A file 0 may be of the untrained model, and a row 0 its evaluation, which the ends would give away.
        const auto isRival = [&](int other) {
            return other != offset && endsMeet(other) && (other >= 0 || logStartsAt(0));
        };
        return std::ranges::any_of(likelyOffsets, isRival) ? std::nullopt : std::optional(offset);
    }

    const Counts& saves_;
    std::optional<int> firstCount_;
    bool endsWithLast_;
    CountedLog& log_;
    Reading reading_;
    Counts scored_; ///< The rows of the key curve.
    Counts rows_;   ///< Those of any score.
    bool startsUntrained_ = false;
    /// The offsets at which the saves look chosen by a score, and whether that is more than chance.
    std::map<int, bool> fitScores_;
};

} // namespace

std::optional<LogMatch> proveByRanges(const SaveCounts& saves, CountedLog& log, const Reading& reading) {
    if (saves.counts.empty() || !log.counts(reading.logged))
        return std::nullopt;
    return RangeProof(saves, log, reading).prove();
}

} // namespace cairn
