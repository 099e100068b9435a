/// Draws the lines, markers and readouts of a curve plot.
#pragma once

#include "views/plots/curve_scene.h"

namespace cairn {

constexpr double markerRadius = 3;

/// A value under the pointer.
struct Readout {
    QString text;
    int color;
    QPointF pixel;
    std::string run;
};

void paintLines(QPainter& painter, const CurveScene& scene);
/// Draws the lines of one run over the others.
void paintEmphasis(QPainter& painter, const CurveScene& scene, const std::string& run);
/// Where several runs have markers, only those of `run` are all drawn, and of the others the NaN.
void paintMarkers(QPainter& painter, const CurveScene& scene, const std::string& run, const std::string& selected);
bool showsMarkersOf(const CurveScene& scene, const PlottedCurve& curve, const std::string& run);
/// Names the groups, and on request the runs that are in colour.
void paintLegend(QPainter& painter, const CurveScene& scene, bool namesRuns);
/// Dots on the curves, and their values in a box beside the cursor.
void paintReadouts(QPainter& painter, const QRectF& area, double cursor, std::span<const Readout> readouts);

} // namespace cairn
