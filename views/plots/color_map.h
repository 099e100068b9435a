/// The colours in which heatmaps show values.
#pragma once

#include "core/analysis/statistics.h"

#include <QColor>

namespace cairn {

/// Blue to white to red around zero for values of both signs, and dark to light for the rest. NaN and infinity
/// have colours that occur in neither.
class ColorMap {
public:
    static constexpr QRgb nanColor = 0xFFFF00FF;
    static constexpr QRgb infinityColor = 0xFF000000;

    explicit ColorMap(const std::optional<Statistics::Finite>& range = {});

    double low() const { return low_; }
    double high() const { return high_; }
    QRgb operator()(double value) const;

private:
    double low_ = 0;
    double high_ = 1;
    bool isDiverging_ = false;
};

} // namespace cairn
