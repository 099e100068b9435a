/// The colours in which heatmaps show values.
#pragma once

#include "model/tensors/tensor_preview.h"

#include <QColor>

namespace cairn {

/// Blue to orange for values of both signs, with zero in the colour of the theme's background, and dark to light for
/// the rest. NaN and infinity have colours that occur in neither.
class ColorMap {
public:
    static constexpr QRgb nanColor = 0xFFFF00FF;
    static constexpr QRgb infinityColor = 0xFF00C853;

    explicit ColorMap(const std::optional<ColorRange>& range = {}) : range_(range.value_or(ColorRange{0, 1})) {}

    double low() const { return range_.low; }
    double high() const { return range_.high; }
    QRgb operator()(double value) const;

private:
    ColorRange range_;
};

} // namespace cairn
