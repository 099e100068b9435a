#include "core/runs/logs/placeholders.h"

#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

bool isValue(const Point& point, double value) {
    return sameScore(point.value, value);
}

/// Whether the other values come at a fixed interval of several rows. The first and the last row are often evaluated
/// out of turn.
bool fillsRegularGaps(const Curve& curve, double filler) {
    std::vector<std::size_t> scored;
    for (std::size_t i = 0; i < curve.size(); ++i) {
        if (!isValue(curve[i], filler))
            scored.push_back(i);
    }
    if (scored.size() > 2 && scored.back() == curve.size() - 1)
        scored.pop_back();
    if (scored.size() > 2 && scored.front() == 0)
        scored.erase(scored.begin());
    if (scored.size() < 2)
        return false;
    const std::size_t interval = scored[1] - scored[0];
    const auto isOutOfTurn = [&](std::size_t a, std::size_t b) { return b - a != interval; };
    const bool goesOnToEnd = curve.size() - 1 - scored.back() <= interval;
    return interval > 1 && goesOnToEnd && std::ranges::adjacent_find(scored, isOutOfTurn) == scored.end();
}

/// Whether the value would be the best, though no training could have reached it.
bool isTooGood(const Curve& curve, std::string_view name, double filler) {
    if (modeFromName(name) != Mode::Min)
        return false;
    double lowest = HUGE_VAL;
    for (const Point& point : curve)
        lowest = isValue(point, filler) ? lowest : std::min(lowest, point.value);
    // A loss that is rounded can reach 0, though not in one leap. An error rate can, but not before training.
    constexpr double nearlyZero = 0.01;
    const bool isOutOfReach = filler < 0 || isValue(curve.front(), 0) || (isLossName(name) && lowest > nearlyZero);
    return lowest > 0 && isOutOfReach;
}

} // namespace

Placeholders::Placeholders(std::string_view name, const Curve& curve) {
    if (!isScoreName(name) || splitOf(name) == Split::Training)
        return;
    for (const double filler : {0.0, -1.0, Point().epoch}) {
        if (std::ranges::none_of(curve, [&](const Point& point) { return isValue(point, filler); }))
            continue;
        if (fillsRegularGaps(curve, filler) || (!std::isnan(filler) && isTooGood(curve, name, filler)))
            values_.push_back(filler);
    }
}

bool Placeholders::includes(const Point& point) const {
    return std::ranges::any_of(values_, [&](double filler) { return isValue(point, filler); });
}

void dropPlaceholders(History& history) {
    for (auto& [name, curve] : history.curves) {
        const Placeholders placeholders(name, curve);
        std::erase_if(curve, [&](const Point& point) { return placeholders.includes(point); });
    }
    std::erase_if(history.curves, [](const auto& named) { return named.second.empty(); });
}

} // namespace cairn
