#include "views/plots/setting_scale.h"

#include "model/shell/qt_text.h"

#include <cmath>
#include <set>

namespace cairn {

SettingScale::SettingScale(const SettingAxis& axis, double firstPixel, double lastPixel)
    : scale{HUGE_VAL, -HUGE_VAL, firstPixel, lastPixel}, source(&axis) {
    for (const double position : axis.positions) {
        scale.low = std::fmin(scale.low, position);
        scale.high = std::fmax(scale.high, position);
    }
    if (scale.low > scale.high)
        scale.low = scale.high = 0;
    scale.pad(axis.labels.empty() ? 0.08 : 0.5 / std::max(1.0, scale.high - scale.low));
}

std::vector<SettingScale::Tick> SettingScale::ticks(double spacing) const {
    constexpr std::size_t fewValues = 4;
    std::set<double> values;
    std::ranges::copy_if(source->positions, std::inserter(values, values.end()),
                         [](double one) { return !std::isnan(one); });
    PlotScale real = scale;
    if (source->isLogarithmic)
        real = {std::pow(10.0, scale.low), std::pow(10.0, scale.high), scale.firstPixel, scale.lastPixel, true};
    std::vector<Tick> found;
    if (source->labels.empty() && values.size() > fewValues) {
        for (const double tick : real.ticks(spacing))
            found.push_back({real.toPixel(tick), real.label(tick)});
        return found;
    }
    for (const double value : values) {
        const QString number = real.label(source->isLogarithmic ? std::pow(10.0, value) : value);
        found.push_back({scale.toPixel(value),
                         source->labels.empty() ? number : toQt(source->labels.at(static_cast<std::size_t>(value)))});
    }
    return found;
}

} // namespace cairn
