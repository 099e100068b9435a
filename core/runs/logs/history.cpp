#include "core/runs/logs/history.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {

void History::tidy() {
    std::erase_if(curves, [](const auto& named) { return named.second.empty(); });
    for (auto& named : curves) {
        Curve& points = named.second;
        if (!std::ranges::is_sorted(points, {}, &Point::step))
            std::ranges::stable_sort(points, {}, &Point::step);
        const auto kept = std::unique(points.rbegin(), points.rend(),
                                      [](const Point& a, const Point& b) { return a.step == b.step; });
        points.erase(points.begin(), kept.base());
    }
}

void History::fillFrom(History other) {
    warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
    if (curves.empty()) {
        axis = other.axis;
        source = std::move(other.source);
    }
    if (axis == other.axis)
        curves.merge(other.curves);
}

const Curve* History::find(std::string_view name) const {
    auto found = curves.find(std::string(name));
    if (found == curves.end())
        found = std::ranges::find_if(curves, [&](const auto& named) { return equalsIgnoringCase(named.first, name); });
    return found == curves.end() ? nullptr : &found->second;
}

std::optional<double> History::epochAt(std::int64_t step) const {
    for (const auto& named : curves) {
        if (const Point* point = pointAt(named.second, step); point != nullptr && !std::isnan(point->epoch))
            return point->epoch;
    }
    return std::nullopt;
}

const Point* pointAt(const Curve& curve, std::int64_t step) {
    const auto found = std::ranges::lower_bound(curve, step, {}, &Point::step);
    return found != curve.end() && found->step == step ? &*found : nullptr;
}

const Point* pointBefore(const Curve& curve, std::int64_t step) {
    const auto found = std::ranges::lower_bound(curve, step, {}, &Point::step);
    return found != curve.begin() ? &*std::prev(found) : nullptr;
}

bool sameScore(double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b))
        return !std::isfinite(a) && !std::isfinite(b);
    return std::abs(a - b) <= 2e-7 * std::max(std::abs(a), std::abs(b));
}

} // namespace cairn
