/// What drawing a curve of any length needs.
#pragma once

#include "core/runs/logs/history.h"

#include <memory>
#include <span>

namespace cairn {

/// An exponential moving average that is corrected for its start, as TensorBoard's. `weight` is below 1. Values that
/// are not finite stay as they are, and do not spread.
Curve smoothed(const Curve& curve, double weight);

/// Finds the extremes of any stretch of a tidy curve without visiting all its points.
class CurveIndex {
public:
    /// Of the finite values. `low` exceeds `high` where there are none.
    struct Extremes {
        double low = std::numeric_limits<double>::infinity();
        double lowestPositive = low;
        double high = -low;

        void add(double value);
        void add(const Extremes& other);
    };

    explicit CurveIndex(std::shared_ptr<const Curve> curve);

    const Curve& curve() const { return *curve_; }
    /// The index of the first point at or after a step.
    std::size_t find(double step) const;
    /// Null for an empty curve.
    const Point* nearest(double step) const;
    Extremes extremes(std::size_t first, std::size_t end) const;

private:
    std::shared_ptr<const Curve> curve_;
    std::vector<Extremes> blocks_;
};

} // namespace cairn
