#include "core/runs/logs/curve_view.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t blockSize = 64;

} // namespace

Curve smoothed(const Curve& curve, double weight) {
    Curve result = curve;
    double average = 0;
    double total = 0;
    for (Point& point : result) {
        if (!std::isfinite(point.value))
            continue;
        average = weight * average + (1 - weight) * point.value;
        total = weight * total + (1 - weight);
        point.value = average / total;
    }
    return result;
}

void CurveIndex::Extremes::add(double value) {
    if (std::isfinite(value))
        add({value, value > 0 ? value : lowestPositive, value});
}

void CurveIndex::Extremes::add(const Extremes& other) {
    low = std::min(low, other.low);
    lowestPositive = std::min(lowestPositive, other.lowestPositive);
    high = std::max(high, other.high);
}

CurveIndex::CurveIndex(std::shared_ptr<const Curve> curve)
    : curve_(std::move(curve)), blocks_(curve_->size() / blockSize) {
    for (std::size_t i = 0; i < blocks_.size() * blockSize; ++i)
        blocks_[i / blockSize].add((*curve_)[i].value);
}

std::size_t CurveIndex::find(double step) const {
    const auto stepOf = [](const Point& point) { return static_cast<double>(point.step); };
    return static_cast<std::size_t>(std::ranges::lower_bound(*curve_, step, {}, stepOf) - curve_->begin());
}

const Point* CurveIndex::nearest(double step) const {
    if (curve_->empty())
        return nullptr;
    const std::size_t after = std::min(find(step), curve_->size() - 1);
    const auto distance = [&](std::size_t i) { return std::abs(static_cast<double>((*curve_)[i].step) - step); };
    return &(*curve_)[after > 0 && distance(after - 1) < distance(after) ? after - 1 : after];
}

CurveIndex::Extremes CurveIndex::extremes(std::size_t first, std::size_t end) const {
    Extremes found;
    while (first < end) {
        if (first % blockSize == 0 && end - first >= blockSize) {
            found.add(blocks_[first / blockSize]);
            first += blockSize;
        } else {
            found.add((*curve_)[first++].value);
        }
    }
    return found;
}

} // namespace cairn
