#include "core/runs/logs/series_view.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t blockSize = 64;

} // namespace

Series smoothed(const Series& series, double weight) {
    Series result = series;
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

void SeriesIndex::Extremes::add(double value) {
    if (std::isfinite(value))
        add({value, value > 0 ? value : lowestPositive, value});
}

void SeriesIndex::Extremes::add(const Extremes& other) {
    low = std::min(low, other.low);
    lowestPositive = std::min(lowestPositive, other.lowestPositive);
    high = std::max(high, other.high);
}

SeriesIndex::SeriesIndex(std::shared_ptr<const Series> series)
    : series_(std::move(series)), blocks_(series_->size() / blockSize) {
    for (std::size_t i = 0; i < blocks_.size() * blockSize; ++i)
        blocks_[i / blockSize].add((*series_)[i].value);
}

std::size_t SeriesIndex::find(double step) const {
    const auto stepOf = [](const Point& point) { return static_cast<double>(point.step); };
    return static_cast<std::size_t>(std::ranges::lower_bound(*series_, step, {}, stepOf) - series_->begin());
}

const Point* SeriesIndex::nearest(double step) const {
    if (series_->empty())
        return nullptr;
    const std::size_t after = std::min(find(step), series_->size() - 1);
    const auto distance = [&](std::size_t i) { return std::abs(static_cast<double>((*series_)[i].step) - step); };
    return &(*series_)[after > 0 && distance(after - 1) < distance(after) ? after - 1 : after];
}

SeriesIndex::Extremes SeriesIndex::extremes(std::size_t first, std::size_t end) const {
    Extremes found;
    while (first < end) {
        if (first % blockSize == 0 && end - first >= blockSize) {
            found.add(blocks_[first / blockSize]);
            first += blockSize;
        } else {
            found.add((*series_)[first++].value);
        }
    }
    return found;
}

} // namespace cairn
