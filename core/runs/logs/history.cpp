#include "core/runs/logs/history.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {

void History::tidy() {
    std::erase_if(series, [](const auto& named) { return named.second.empty(); });
    for (auto& named : series) {
        Series& points = named.second;
        if (!std::ranges::is_sorted(points, {}, &Point::step))
            std::ranges::stable_sort(points, {}, &Point::step);
        const auto kept = std::unique(points.rbegin(), points.rend(),
                                      [](const Point& a, const Point& b) { return a.step == b.step; });
        points.erase(points.begin(), kept.base());
    }
}

void History::fillFrom(History other) {
    warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
    if (series.empty())
        axis = other.axis;
    if (axis == other.axis)
        series.merge(other.series);
}

const Series* History::find(std::string_view name) const {
    auto found = series.find(std::string(name));
    if (found == series.end())
        found = std::ranges::find_if(series, [&](const auto& named) { return equalsIgnoringCase(named.first, name); });
    return found == series.end() ? nullptr : &found->second;
}

std::optional<double> History::epochAt(std::int64_t step) const {
    for (const auto& named : series) {
        if (const Point* point = pointAt(named.second, step); point != nullptr && !std::isnan(point->epoch))
            return point->epoch;
    }
    return std::nullopt;
}

const Point* pointAt(const Series& series, std::int64_t step) {
    const auto found = std::ranges::lower_bound(series, step, {}, &Point::step);
    return found != series.end() && found->step == step ? &*found : nullptr;
}

const Point* pointBefore(const Series& series, std::int64_t step) {
    const auto found = std::ranges::lower_bound(series, step, {}, &Point::step);
    return found != series.begin() ? &*std::prev(found) : nullptr;
}

bool sameScore(double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b))
        return !std::isfinite(a) && !std::isfinite(b);
    return std::abs(a - b) <= 2e-7 * std::max(std::abs(a), std::abs(b));
}

} // namespace cairn
