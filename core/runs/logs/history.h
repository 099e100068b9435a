/// The curves of a run's logged metrics.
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
    /// Seconds since 1970, or since the training began. NaN where unknown.
    double time = std::numeric_limits<double>::quiet_NaN();
};

/// The points of one metric.
using Curve = std::vector<Point>;

enum class Axis : std::uint8_t { Step, Epoch, Row };

/// A run's logged metrics.
struct History {
    Axis axis = Axis::Step;
    std::map<std::string, Curve> curves;
    std::vector<std::string> warnings; ///< What had to be left out of a damaged log.
    std::string source;                ///< The first file or folder that gave it curves.
    /// Why a count has several rows, of which the curves show only the last. Empty for an ordinary log.
    std::string whyMixed;

    /// Orders each curve by step. Where a step repeats, as after a restart, the later value stays.
    void tidy();
    /// Takes the curves that this one lacks.
    void fillFrom(History other);
    /// The curve of that name in any letter case, or null.
    const Curve* find(std::string_view name) const;
    std::optional<double> epochAt(std::int64_t step) const;
};

/// These need a tidy curve, and give null where there is no such point.
const Point* pointAt(const Curve& curve, std::int64_t step);
const Point* pointBefore(const Curve& curve, std::int64_t step);

/// Equal but for a round trip through float32.
bool sameScore(double a, double b);

} // namespace cairn
