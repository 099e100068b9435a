#include "core/runs/logs/logged_points.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <span>
#include <unordered_set>

namespace cairn {
namespace {

using Logged = LoggedPoints::Logged;
using Restart = LoggedPoints::Restart;
using Points = std::span<const Logged>;

/// Each restart of a whole job is tried on every curve, so only this many of the latest are.
constexpr std::size_t mostJobRestarts = 1000;
constexpr std::ptrdiff_t mostStrayPoints = 4;

void requireWithinLimit(std::size_t points) {
    constexpr std::size_t mostPoints = 200'000'000;
    if (points > mostPoints)
        throw Error(ErrorCode::Limit, "it has more than the limit of 200,000,000 values");
}

/// A place where one curve went back to an earlier step, and went on from there.
struct Rewind {
    Restart restart;
    std::size_t abandonedPosition; ///< Of the curve's last point before it.
    double stepLimit;              ///< The step that its next point would have had.
    bool resumesTraining;          ///< As opposed to an evaluation, or a count that starts afresh.
};

/// A restart of the whole job, which also abandons the tails of curves that have not been logged since.
struct JobRestart {
    Restart restart;
    std::optional<double> stepLimit; ///< For one that is inferred: a curve that is past this counts something else.
};

bool isEvaluation(std::string_view name) {
    return std::ranges::any_of(words(name), [](const std::string& word) {
        return isOneOf(word, {"val", "valid", "validation", "eval", "evaluation", "test", "dev"});
    });
}

/// In a table that was sorted by another column, or that two processes filled by turns, going back means nothing.
bool isMostlyRising(Points points) {
    std::size_t falls = 0;
    for (std::size_t i = 1; i < points.size(); ++i) {
        const bool hasSameWriter = points[i].writerPosition == points[i - 1].writerPosition;
        if (hasSameWriter && points[i].point.step < points[i - 1].point.step)
            ++falls;
    }
    return 3 * falls <= points.size();
}

/// Whether the curve went on from `points[at]`, which lies before the furthest step so far. One point alone can be a
/// result that came late, or the evaluation of an old checkpoint.
bool goesOnFrom(Points points, std::size_t at, std::int64_t furthest, bool isRewritten, bool isEvaluated) {
    const Logged& logged = points[at];
    const Logged* next = at + 1 < points.size() ? &points[at + 1] : nullptr;
    const bool rises =
        next != nullptr && next->writerPosition == logged.writerPosition && next->point.step > logged.point.step;
    if (isEvaluated)
        return isRewritten && rises;
    return isRewritten || (rises && next->point.step <= furthest);
}

std::vector<Rewind> findRewinds(const std::string& name, Points points) {
    // Lightning writes these two beside the results of every stage, so their steps say nothing about training.
    const bool isBookkeeping = isOneOf(name, {"epoch", "hp_metric"});
    const auto stepOf = [](const Logged& logged) { return logged.point.step; };
    if (isBookkeeping || std::ranges::is_sorted(points, {}, stepOf) || !isMostlyRising(points))
        return {};
    const bool isEvaluated = isEvaluation(name);
    const std::int64_t firstStep = points.front().point.step;
    std::vector<Rewind> rewinds;
    std::unordered_set<std::int64_t> seen{firstStep};
    std::int64_t furthest = firstStep;
    for (std::size_t i = 1; i < points.size(); ++i) {
        const Logged& previous = points[i - 1];
        const Logged& logged = points[i];
        const std::int64_t step = logged.point.step;
        const bool isRepeat = !seen.insert(step).second;
        const bool isNewWriter = logged.writerPosition != previous.writerPosition;
        const bool goesBack = isNewWriter ? step < furthest && !logged.ranAlongside : step < previous.point.step;
        const bool countsWithinEpoch = logged.point.epoch > previous.point.epoch;
        if (goesBack && !countsWithinEpoch && goesOnFrom(points, i, furthest, isRepeat || isNewWriter, isEvaluated)) {
            const auto stepBefore = static_cast<double>(i >= 2 ? points[i - 2].point.step : 0);
            const double spacing = static_cast<double>(previous.point.step) - stepBefore;
            rewinds.push_back({{isNewWriter ? std::size_t{logged.writerPosition} : logged.position, step},
                               previous.position,
                               static_cast<double>(furthest) + spacing,
                               !isEvaluated && step > firstStep});
            furthest = step;
        }
        furthest = std::max(furthest, step);
    }
    return rewinds;
}

/// The first curve to go back shows where the job restarted. Those that follow only confirm it.
std::vector<JobRestart> findJobRestarts(std::vector<Rewind> rewinds, std::span<const Restart> marked) {
    std::ranges::sort(rewinds, {}, [](const Rewind& rewind) {
        return std::tuple(rewind.restart.position, !rewind.resumesTraining, rewind.restart.step);
    });
    std::vector<JobRestart> restarts;
    std::size_t lastPosition = 0;
    for (const Rewind& rewind : rewinds) {
        if (rewind.abandonedPosition < lastPosition || !rewind.resumesTraining)
            continue;
        lastPosition = rewind.restart.position;
        restarts.push_back({rewind.restart, rewind.stepLimit});
    }
    for (const Restart& restart : marked)
        restarts.push_back({restart, std::nullopt});
    std::ranges::stable_sort(restarts, {}, [](const JobRestart& job) { return job.restart.position; });
    if (restarts.size() > mostJobRestarts)
        restarts.erase(restarts.begin(), restarts.end() - mostJobRestarts);
    return restarts;
}

/// What a job's restart means for one curve, if anything.
std::optional<Restart> restartOf(Points points, const JobRestart& job) {
    if (!job.stepLimit)
        return job.restart;
    const auto next = std::ranges::lower_bound(points, job.restart.position, {}, &Logged::position);
    // The last few points can be evaluations of old checkpoints, which say nothing of how far the curve got.
    std::int64_t reached = job.restart.step;
    for (auto logged = next - std::min(next - points.begin(), mostStrayPoints + 1); logged != next; ++logged) {
        if (static_cast<double>(logged->point.step) <= *job.stepLimit)
            reached = std::max(reached, logged->point.step);
    }
    const bool isPastLimit =
        next != points.begin() && static_cast<double>(std::prev(next)->point.step) > *job.stepLimit;
    const bool carriesOn = next != points.end() && next->point.step > reached;
    if (isPastLimit || carriesOn || reached == job.restart.step)
        return std::nullopt;
    // A point at the very step can be the score of the checkpoint that was resumed.
    return Restart{job.restart.position, job.restart.step + 1};
}

Curve withoutAbandoned(Points points, std::vector<Restart> restarts) {
    std::ranges::sort(restarts, {}, &Restart::position);
    Curve kept;
    kept.reserve(points.size());
    std::optional<std::int64_t> firstAbandoned;
    for (auto logged = points.rbegin(); logged != points.rend(); ++logged) {
        for (; !restarts.empty() && restarts.back().position > logged->position; restarts.pop_back())
            firstAbandoned = std::min(firstAbandoned.value_or(INT64_MAX), restarts.back().step);
        if (!firstAbandoned || logged->point.step < *firstAbandoned)
            kept.push_back(logged->point);
    }
    std::ranges::reverse(kept);
    return kept;
}

} // namespace

CurveId LoggedPoints::curveNamed(std::string_view name) {
    if (const auto known = ids_.find(name); known != ids_.end())
        return known->second;
    points_.emplace_back();
    return ids_.emplace(name, CurveId{points_.size() - 1}).first->second;
}

void LoggedPoints::add(CurveId curve, Point point) {
    requireWithinLimit(count_ + std::size_t{1});
    points_[static_cast<std::size_t>(curve)].push_back({point, count_++, 0, false});
}

void LoggedPoints::markRestart(std::int64_t step) {
    marked_.push_back({count_, step});
}

void LoggedPoints::addWriter(LoggedPoints writer, bool ranAlongside) {
    requireWithinLimit(std::size_t{count_} + writer.count_);
    if (count_ == 0 && marked_.empty() && !ranAlongside) {
        *this = std::move(writer);
        return;
    }
    for (const auto& [name, id] : writer.ids_) {
        const CurveId own = curveNamed(name);
        std::vector<Logged>& all = points_[static_cast<std::size_t>(own)];
        for (const Logged& logged : writer.pointsOf(id))
            all.push_back({logged.point, count_ + logged.position, count_ & INT32_MAX, ranAlongside});
    }
    // Every rank marks the same restart, and a later rank's mark must not cut the first one's new points.
    if (!ranAlongside) {
        for (const Restart& restart : writer.marked_)
            marked_.push_back({count_ + restart.position, restart.step});
    }
    count_ += writer.count_;
}

bool LoggedPoints::repeatsScore() const {
    return std::ranges::any_of(ids_, [&](const auto& named) {
        std::unordered_set<std::int64_t> seen;
        const auto isRepeat = [&](const Logged& logged) { return !seen.insert(logged.point.step).second; };
        return isScoreName(named.first) && splitOf(named.first) != Split::Training &&
               std::ranges::any_of(pointsOf(named.second), isRepeat);
    });
}

std::map<std::string, Curve> LoggedPoints::curves() const {
    std::map<std::string, std::vector<Restart>> ownRestarts;
    std::vector<Rewind> rewinds;
    for (const auto& [name, id] : ids_) {
        for (const Rewind& rewind : findRewinds(name, pointsOf(id))) {
            ownRestarts[name].push_back(rewind.restart);
            rewinds.push_back(rewind);
        }
    }
    const std::vector<JobRestart> jobRestarts = findJobRestarts(std::move(rewinds), marked_);
    std::map<std::string, Curve> curves;
    for (const auto& [name, id] : ids_) {
        const Points points = pointsOf(id);
        if (points.empty())
            continue;
        std::vector<Restart> restarts = std::move(ownRestarts[name]);
        for (const JobRestart& job : jobRestarts) {
            if (const auto restart = restartOf(points, job))
                restarts.push_back(*restart);
        }
        curves[name] = withoutAbandoned(points, std::move(restarts));
    }
    return curves;
}

} // namespace cairn
