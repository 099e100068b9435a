/// Maps values to pixels along one axis.
#pragma once

#include <QRectF>
#include <QString>

#include <vector>

class QPainter;

namespace cairn {

struct PlotScale {
    double low = 0;
    double high = 1;
    double firstPixel = 0;
    double lastPixel = 1;
    bool isLogarithmic = false;
    bool hasGrid = true;

    /// Whether the value has a place: it is finite, and positive on a logarithmic scale.
    bool holds(double value) const;
    double toPixel(double value) const;
    double toValue(double pixel) const;
    /// Widens both ends by a share of the range, or gives an empty range some width.
    void pad(double share);
    /// Round values, at least `spacing` pixels apart.
    std::vector<double> ticks(double spacing) const;
    /// The same pixels, with each value multiplied.
    PlotScale times(double factor) const {
        return {low * factor, high * factor, firstPixel, lastPixel, isLogarithmic, hasGrid};
    }
    /// With just enough digits to tell neighbouring ticks apart.
    QString label(double value) const;
};

/// Grid lines across `area`, with their labels outside it.
void paintHorizontalTicks(QPainter& painter, const QRectF& area, const PlotScale& x, double spacing = 80);
void paintVerticalTicks(QPainter& painter, const QRectF& area, const PlotScale& y, double spacing = 26);

} // namespace cairn
