#include "views/plots/color_map.h"

#include "views/look/theme.h"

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

QRgb ColorMap::operator()(double value) const {
    static const Ramp onLight = interpolate({0x1558A8, 0x7FB0E6, 0xF7F7F7, 0xF2B07C, 0xC9560C});
    static const Ramp onDark = interpolate({0x5FAEFF, 0x2F5F96, 0x1B2027, 0x94552C, 0xFF9448});
    static const Ramp rising = interpolate({0x101A2C, 0x1F4A85, 0x3F86CC, 0x96C5F0, 0xF4F9FF});
    if (!std::isfinite(value))
        return std::isnan(value) ? nanColor : infinityColor;
    const auto [low, high] = range_;
    const bool diverges = low < 0 && high >= 0;
    const double share = diverges ? 0.5 + std::clamp(value, low, high) / std::max(high, -low) / 2
                                  : (value / 2 - low / 2) / (high / 2 - low / 2);
    const auto index = static_cast<std::size_t>(std::isnan(share) ? 128 : std::clamp(share, 0.0, 1.0) * 255);
    if (!diverges)
        return rising.at(isDark() ? index : 255 - index);
    return (isDark() ? onDark : onLight).at(index);
}

} // namespace cairn
