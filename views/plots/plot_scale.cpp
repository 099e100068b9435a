#include "views/plots/plot_scale.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/theme.h"

#include <QPainter>

#include <cmath>

namespace cairn {
namespace {

constexpr int mostTicks = 50;

/// Linear scales work on halves, whose difference cannot overflow.
double warp(const PlotScale& scale, double value) {
    return scale.isLogarithmic ? std::log10(value) : value / 2;
}

double unwarp(const PlotScale& scale, double warped) {
    return scale.isLogarithmic ? std::pow(10.0, warped) : warped * 2;
}

double roundStep(double atLeast) {
    const double power = std::pow(10.0, std::floor(std::log10(atLeast)));
    for (const double factor : {1.0, 2.0, 5.0}) {
        if (factor * power >= atLeast)
            return factor * power;
    }
    return 10 * power;
}

} // namespace

bool PlotScale::holds(double value) const {
    return std::isfinite(value) && (!isLogarithmic || value > 0);
}

double PlotScale::toPixel(double value) const {
    const double share = (warp(*this, value) - warp(*this, low)) / (warp(*this, high) - warp(*this, low));
    return std::lerp(firstPixel, lastPixel, std::isnan(share) ? 0.5 : std::clamp(share, -1000.0, 1000.0));
}

double PlotScale::toValue(double pixel) const {
    return unwarp(*this,
                  std::lerp(warp(*this, low), warp(*this, high), (pixel - firstPixel) / (lastPixel - firstPixel)));
}

void PlotScale::pad(double share) {
    const double first = warp(*this, low);
    const double last = warp(*this, high);
    const double aroundOneValue = first == 0 ? 0.5 : std::abs(first) / 10;
    const double margin = last > first ? share * (last - first) : aroundOneValue;
    constexpr double largest = std::numeric_limits<double>::max();
    low = std::max(unwarp(*this, first - margin), -largest);
    high = std::min(unwarp(*this, last + margin), largest);
}

std::vector<double> PlotScale::ticks(double spacing) const {
    const double count = std::max(1.0, std::abs(lastPixel - firstPixel) / spacing);
    const bool byDecades = isLogarithmic && high / low > 20;
    const double first = byDecades ? std::log10(low) : low;
    const double last = byDecades ? std::log10(high) : high;
    const double step = byDecades ? std::ceil((last - first) / count) : roundStep(last / count - first / count);
    std::vector<double> found;
    for (int i = 0; i < mostTicks && (std::ceil(first / step) + i) * step <= last; ++i) {
        const double tick = (std::ceil(first / step) + i) * step;
        found.push_back(byDecades ? std::pow(10.0, tick) : tick);
    }
    return found;
}

QString PlotScale::label(double value) const {
    const double digits = std::log10(std::max(std::abs(low), std::abs(high)) / (high - low)) + 3;
    const int shown = std::isfinite(digits) ? static_cast<int>(std::clamp(digits, 3.0, 12.0)) : 3;
    if (shown <= 4 && std::abs(value) >= 1000 && std::abs(value) < 1e9)
        return std::abs(value) < 1e6 ? toQt(formatNumber(value / 1e3, shown)) + 'k'
                                     : toQt(formatNumber(value / 1e6, shown)) + 'M';
    // A tick at zero can come out as a rounding error.
    if (!isLogarithmic && std::abs(value) < 1e-9 * (high / 2 - low / 2))
        return "0";
    const bool isTiny = shown <= 4 && value != 0 && std::abs(value) < 0.001;
    return isTiny ? toQt(formatBrief(value)).replace(".0e", "e") : toQt(formatNumber(value, shown));
}

void paintHorizontalTicks(QPainter& painter, const QRectF& area, const PlotScale& x, double spacing) {
    for (const double tick : x.ticks(spacing)) {
        const double pixel = std::round(x.toPixel(tick)) + 0.5;
        painter.setPen(withAlpha(look().border, 0.7));
        if (x.hasGrid)
            painter.drawLine(QLineF(pixel, area.top(), pixel, area.bottom()));
        painter.setPen(look().faint);
        painter.drawText(QRectF(pixel - 60, area.bottom() + 3, 120, 30), Qt::AlignHCenter | Qt::AlignTop,
                         x.label(tick));
    }
}

void paintVerticalTicks(QPainter& painter, const QRectF& area, const PlotScale& y, double spacing) {
    for (const double tick : y.ticks(spacing)) {
        const double pixel = std::round(y.toPixel(tick)) + 0.5;
        painter.setPen(withAlpha(look().border, 0.7));
        if (y.hasGrid)
            painter.drawLine(QLineF(area.left(), pixel, area.right(), pixel));
        painter.setPen(look().faint);
        painter.drawText(QRectF(0, pixel - 15, area.left() - 6, 30), Qt::AlignRight | Qt::AlignVCenter, y.label(tick));
    }
}

} // namespace cairn
