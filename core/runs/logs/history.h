#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cairn {

struct Point {
    std::int64_t step = 0; ///< Whatever `History::axis` counts.
    double value = 0;
    double epoch = std::numeric_limits<double>::quiet_NaN(); ///< NaN where unknown.
};

using Series = std::vector<Point>;

enum class Axis : std::uint8_t { Step, Epoch, Row };

/// A run's logged metrics.
struct History {
    Axis axis = Axis::Step;
    std::map<std::string, Series> series;
    std::vector<std::string> warnings; ///< What had to be left out of a damaged log.

    /// Orders each series by step. Where a step repeats, as after a restart, the later value stays.
    void tidy();
    /// Takes the series that this one lacks.
    void fillFrom(History other);
    /// The series of that name in any letter case, or null.
    const Series* find(std::string_view name) const;
    std::optional<double> epochAt(std::int64_t step) const;
};

/// These need a tidy series, and give null where there is no such point.
const Point* pointAt(const Series& series, std::int64_t step);
const Point* pointBefore(const Series& series, std::int64_t step);

/// Equal but for a round trip through float32.
bool sameScore(double a, double b);

} // namespace cairn
