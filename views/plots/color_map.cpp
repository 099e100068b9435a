#include "views/plots/color_map.h"

#include <array>
#include <cmath>

namespace cairn {
namespace {

using Ramp = std::array<QRgb, 256>;

Ramp interpolate(const std::array<QRgb, 5>& stops) {
    Ramp ramp{};
    for (std::size_t i = 0; i < ramp.size(); ++i) {
        const double position = static_cast<double>(i) / 255 * 4;
        const std::size_t stop = std::min<std::size_t>(static_cast<std::size_t>(position), 3);
        const auto mix = [&](int (*channel)(QRgb)) {
            return qRound(
                std::lerp(channel(stops.at(stop)), channel(stops.at(stop + 1)), position - static_cast<double>(stop)));
        };
        ramp.at(i) = qRgb(mix(qRed), mix(qGreen), mix(qBlue));
    }
    return ramp;
}

} // namespace

ColorMap::ColorMap(const std::optional<Statistics::Finite>& range) {
    if (!range)
        return;
    low_ = range->min;
    high_ = range->max;
    isDiverging_ = low_ < 0 && high_ >= 0;
    if (isDiverging_) {
        high_ = std::max(high_, -low_);
        low_ = -high_;
    }
}

QRgb ColorMap::operator()(double value) const {
    // Stops from ColorBrewer's RdBu and from viridis.
    static const Ramp diverging = interpolate({0x053061, 0x4393C3, 0xF7F7F7, 0xD6604D, 0x67001F});
    static const Ramp sequential = interpolate({0x440154, 0x3B528B, 0x21918C, 0x5EC962, 0xFDE725});
    if (!std::isfinite(value))
        return std::isnan(value) ? nanColor : infinityColor;
    const double share = (value / 2 - low_ / 2) / (high_ / 2 - low_ / 2);
    const auto index = static_cast<std::size_t>(std::isnan(share) ? 128 : std::clamp(share, 0.0, 1.0) * 255);
    return (isDiverging_ ? diverging : sequential).at(index);
}

} // namespace cairn
