#include "core/ops/leaderboard/findings.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

using Points = std::span<const Point>;
using Found = std::optional<RunFinding>;

/// Fewer evaluations than this do not show how noisy a curve is.
constexpr std::size_t leastForNoise = 6;
constexpr double overfitDeviations = 6;
constexpr double overfitShare = 0.03;
constexpr double steadyOverfitShare = 0.15;
constexpr double trainingFallShare = 0.02;
constexpr double tieDeviations = 2;
/// A short curve that still falls in leaps looks very noisy.
constexpr double tieShare = 0.1;
constexpr double negligibleShare = 0.01;

bool isFinite(const Point& point) {
    return std::isfinite(point.value);
}

/// A `loss_scale` is no loss, and a `best_loss` starts at infinity.
bool isCurrentLoss(const std::string& name) {
    return isLossName(name) && modeFromName(name) == Mode::Min && !isRunningBestName(name);
}

std::string describePlace(const Point& point, Axis axis) {
    if (!std::isnan(point.epoch))
        return "epoch " + formatNumber(point.epoch);
    return fmt::format("{} {}", nameOf(axis), formatCount(point.step));
}

double median(std::vector<double> values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// The standard deviation of a curve about its own trend, from how far each point lies off the middle of its
/// neighbours. The first third is left out, since the bend there is no noise.
std::optional<double> noiseOf(Points curve) {
    if (curve.size() < leastForNoise)
        return std::nullopt;
    const Points settled = curve.subspan(curve.size() / 3);
    double total = 0;
    for (std::size_t i = 1; i + 1 < settled.size(); ++i)
        total += std::abs(settled[i].value - (settled[i - 1].value + settled[i + 1].value) / 2);
    // For independent normal noise, the mean of those distances is 0.98 standard deviations.
    return total / static_cast<double>(settled.size() - 2);
}

/// The losses that decide whether a run has diverged. A part of a loss can be NaN for want of any object to detect.
std::vector<std::string> lossesOf(const History& history) {
    std::vector<std::string> names;
    for (const auto& [name, curve] : history.curves) {
        if (isCurrentLoss(name) && !curve.empty())
            names.push_back(name);
    }
    if (std::ranges::any_of(names, isWholeLossName))
        std::erase_if(names, [](const std::string& name) { return !isWholeLossName(name); });
    return names;
}

/// Many loops write NaN for a score that they did not measure in that epoch, or never do.
bool standsForUnmeasured(const Curve& curve) {
    const auto firstBad = std::ranges::find_if_not(curve, isFinite);
    return firstBad == curve.begin() || std::any_of(firstBad, curve.end(), isFinite);
}

Found divergenceInLog(const History& history) {
    std::vector<std::string> losses = lossesOf(history);
    std::int64_t newest = std::numeric_limits<std::int64_t>::min();
    for (const std::string& name : losses)
        newest = std::max(newest, history.curves.at(name).back().step);
    std::erase_if(losses, [&](const std::string& name) { return history.curves.at(name).back().step != newest; });
    const auto endsFinite = [&](const std::string& name) { return isFinite(history.curves.at(name).back()); };
    const bool anyEndsFinite = std::ranges::any_of(losses, endsFinite);
    for (const std::string& name : losses) {
        const Curve& curve = history.curves.at(name);
        if (endsFinite(name) || (anyEndsFinite && standsForUnmeasured(curve)))
            continue;
        const Point& firstBad = *std::find_if(curve.rbegin(), curve.rend(), isFinite).base();
        return RunFinding{FindingKind::Diverged,
                          fmt::format("{} has been {} since {}", name, formatNumber(curve.back().value),
                                      describePlace(firstBad, history.axis))};
    }
    return std::nullopt;
}

/// For a run without a log. Infinity is what a stored loss often starts as, so only NaN counts.
Found divergenceInCheckpoint(const Run& run) {
    const std::vector<const Checkpoint*> newest = latestFirst(run);
    if (newest.empty() || !lossesOf(*run.history).empty())
        return std::nullopt;
    Found found;
    for (const auto& [name, metric] : newest.front()->metrics) {
        if (!isCurrentLoss(name))
            continue;
        if (!std::isnan(metric.value))
            return std::nullopt;
        found = RunFinding{FindingKind::Diverged, fmt::format("{} is nan in {}", name, newest.front()->name)};
    }
    return found;
}

/// The scores that the saves of the best's model hold, as if they had been logged.
History historyFromCheckpoints(const Run& run, const Checkpoint& best) {
    History history{.axis = best.step ? Axis::Step : Axis::Epoch};
    for (const Checkpoint& row : run.checkpoints) {
        const std::optional<std::int64_t> place = best.step ? row.step : wholeNumber(row.epoch.value_or(NAN));
        if (!place || row.series != best.series || row.holds != Holding::Model || row.basis == Basis::Guessed)
            continue;
        for (const auto& [name, metric] : row.metrics)
            history.curves[name].push_back({*place, metric.value, row.epoch.value_or(NAN)});
    }
    history.tidy();
    return history;
}

const Curve* trainingLossIn(const History& history) {
    for (const std::string& name : lossesOf(history)) {
        if (splitOf(name) == Split::Training)
            return &history.curves.at(name);
    }
    return nullptr;
}

/// Of the finite values after one step and up to another, or else of the last one before.
std::optional<double> meanOver(const Curve& curve, std::int64_t after, std::int64_t upTo) {
    const auto last = std::ranges::upper_bound(curve, upTo, {}, &Point::step);
    if (last == curve.begin())
        return std::nullopt;
    const auto first = std::min(std::ranges::upper_bound(curve, after, {}, &Point::step), std::prev(last));
    const auto add = [](double total, const Point& point) { return total + (isFinite(point) ? point.value : 0); };
    const auto count = std::count_if(first, last, isFinite);
    if (count == 0)
        return std::nullopt;
    return std::accumulate(first, last, 0.0, add) / static_cast<double>(count);
}

/// The rules that go by the curve of a run's monitor.
class CurveReader {
public:
    CurveReader(const Run& run, const Checkpoint& best, const History& history, const Curve& curve)
        : run_(run), best_(best), history_(history), isLogged_(&history == run.history.get()),
          sign_(run.mode == Mode::Max ? -1 : 1) {
        std::ranges::copy_if(curve, std::back_inserter(curve_), isFinite);
        const auto cost = [this](const Point& point) { return sign_ * point.value; };
        peak_ = static_cast<std::size_t>(std::ranges::min_element(curve_, {}, cost) - curve_.begin());
        noise_ = noiseOf(curve_);
    }

    Found overfit() const {
        if (curve_.size() < peak_ + 3)
            return std::nullopt;
        const Points since = Points(curve_).subspan(peak_ + 1);
        const Points recent = since.last(std::max<std::size_t>(since.size() / 4, 2));
        if (!hasWorsenedBeyondNoise(since) && !hasWorsenedSteadily(since))
            return std::nullopt;
        const Curve* training = trainingLossIn(history_);
        if (training == nullptr)
            return std::nullopt;
        const Point& peak = curve_[peak_];
        const auto before = meanOver(*training, curve_[peak_ > 0 ? peak_ - 1 : 0].step, peak.step);
        const auto after = meanOver(*training, recent.front().step, recent.back().step);
        if (!before || !after || *before - *after <= trainingFallShare * std::abs(*before))
            return std::nullopt;
        return RunFinding{FindingKind::Overfit,
                          fmt::format("{} went from {} at {} to {}, while the training loss fell from {} to {}",
                                      run_.monitor, formatNumber(peak.value, 4), describePlace(peak, history_.axis),
                                      formatNumber(curve_.back().value, 4), formatNumber(*before, 3),
                                      formatNumber(*after, 3))};
    }

    Found bestNotSaved(bool isRunning) const {
        const std::optional<double> saved = loggedScoreOf(best_);
        if (!saved || !isLogged_ || (isRunning && peak_ + 1 == curve_.size()))
            return std::nullopt;
        const Point& peak = curve_[peak_];
        const double gap = worsening(*saved);
        if (gap <= 0 || (noise_ && gap <= *noise_ && gap <= negligibleShare * std::abs(peak.value)))
            return std::nullopt;
        const auto mayHoldPeak = [&](const Checkpoint& row) {
            const std::optional<double> score = scoreOf(row);
            return score ? sameScore(*score, peak.value) : row.holds == Holding::Model && isNamedBest(row.name);
        };
        if (std::ranges::any_of(run_.checkpoints, mayHoldPeak))
            return std::nullopt;
        return RunFinding{FindingKind::BestNotSaved,
                          fmt::format("{} was {} at {}, which has no checkpoint; the best that was saved has {}",
                                      run_.monitor, formatNumber(peak.value), describePlace(peak, history_.axis),
                                      formatNumber(*saved))};
    }

    Found tie() const {
        const Checkpoint* newest = latestOf(run_);
        if (!noise_ || newest == nullptr || newest == &best_ || isCopyOf(*newest, best_) ||
            isSameMoment(*newest, best_))
            return std::nullopt;
        const std::optional<double> own = loggedScoreOf(*newest);
        const std::optional<double> top = loggedScoreOf(best_);
        if (!own || !top || std::abs(*own - *top) > std::min(tieDeviations * *noise_, tieShare * std::abs(*top)))
            return std::nullopt;
        return RunFinding{FindingKind::Tie,
                          fmt::format("the best {}, {}, is within the curve's noise of the newest checkpoint's {}",
                                      run_.monitor, formatNumber(*top), formatNumber(*own))};
    }

private:
    double worsening(double value) const { return sign_ * (value - curve_[peak_].value); }

    /// The curve's value at the checkpoint, or else its own score. One from a name may be rounded.
    std::optional<double> scoreOf(const Checkpoint& row) const {
        const Point* placed = isLogged_ && row.logPosition ? pointAt(curve_, *row.logPosition) : nullptr;
        return placed != nullptr ? placed->value : row.score(run_.monitor);
    }

    /// Nothing where the score is not on the curve, and so may be of another training or in another unit.
    std::optional<double> loggedScoreOf(const Checkpoint& row) const {
        const std::optional<double> score = scoreOf(row);
        const auto isIt = [&](const Point& point) { return sameScore(point.value, *score); };
        return score && std::ranges::any_of(curve_, isIt) ? score : std::nullopt;
    }

    bool hasWorsenedBeyondNoise(Points since) const {
        constexpr std::size_t leastRecent = 3;
        if (!noise_ || since.size() < leastRecent)
            return false;
        std::vector<double> gaps;
        for (const Point& point : since.last(std::max(leastRecent, since.size() / 4)))
            gaps.push_back(worsening(point.value));
        const double least = std::max(overfitDeviations * *noise_, overfitShare * std::abs(curve_[peak_].value));
        return median(gaps) > least && gaps.back() > least;
    }

    /// For a curve that is too short or too bent to tell its noise.
    bool hasWorsenedSteadily(Points since) const {
        const std::size_t least = noise_ ? 4 : 2;
        const auto recovers = [this](const Point& a, const Point& b) {
            return worsening(b.value) <= worsening(a.value);
        };
        return since.size() >= least && std::ranges::adjacent_find(since, recovers) == since.end() &&
               worsening(since.back().value) > steadyOverfitShare * std::abs(curve_[peak_].value);
    }

    const Run& run_;
    const Checkpoint& best_;
    const History& history_;
    bool isLogged_;
    double sign_; ///< Turns a score into a cost.
    Curve curve_;
    std::size_t peak_ = 0; ///< Of the first best point.
    std::optional<double> noise_;
};

} // namespace

std::vector<RunFinding> findingsOf(const Run& run, const Circumstances& circumstances) {
    std::vector<RunFinding> findings;
    const auto add = [&](Found found) {
        if (found)
            findings.push_back(std::move(*found));
    };
    add(divergenceInLog(*run.history));
    add(divergenceInCheckpoint(run));
    if (findings.empty() && !circumstances.badWeights.empty())
        findings.push_back({FindingKind::Diverged, circumstances.badWeights});
    const bool hasDiverged = !findings.empty();

    const Checkpoint* best = findBestScore(run).checkpoint;
    if (best == nullptr || splitOf(run.monitor) == Split::Training)
        return findings;
    const bool isLogged = run.history->find(run.monitor) != nullptr;
    const History saved = isLogged ? History() : historyFromCheckpoints(run, *best);
    const History& history = isLogged ? *run.history : saved;
    const Curve* curve = history.find(run.monitor);
    if (curve == nullptr || std::ranges::none_of(*curve, isFinite))
        return findings;
    const CurveReader reader(run, *best, history, *curve);
    if (!hasDiverged)
        add(reader.overfit());
    add(reader.bestNotSaved(circumstances.isRunning));
    if (!hasDiverged)
        add(reader.tie());
    return findings;
}

} // namespace cairn
