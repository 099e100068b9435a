/// Where the values of one hyperparameter lie along an axis of a plot.
#pragma once

#include "core/ops/leaderboard/influence.h"
#include "views/plots/plot_scale.h"

namespace cairn {

struct SettingScale {
    struct Tick {
        double pixel;
        QString label;
    };

    SettingScale(const SettingAxis& axis, double firstPixel, double lastPixel);

    /// Each of the values where there are few, and else round ones at least this far apart.
    std::vector<Tick> ticks(double spacing) const;

    PlotScale scale;
    const SettingAxis* source;
};

} // namespace cairn
