/// Draws the lines, markers, axes and readouts of a curve plot.
#pragma once

#include "views/plots/curve_scene.h"

namespace cairn {

constexpr double markerRadius = 4;

/// A value under the pointer.
struct Readout {
    QString text;
    std::size_t color;
    QPointF pixel;
};

void paintLines(QPainter& painter, const QPalette& palette, const CurveScene& scene);
void paintMarkers(QPainter& painter, const QPalette& palette, const CurveScene& scene, const std::string& selected);
/// The axis's name, and the curves' where they fit.
void paintLegend(QPainter& painter, const QPalette& palette, const CurveScene& scene, QRectF row);
/// Dots on the curves, and their values in a box beside the pointer.
void paintReadouts(QPainter& painter, const QPalette& palette, const QRectF& area, QPointF pointer,
                   std::span<const Readout> readouts);

} // namespace cairn
