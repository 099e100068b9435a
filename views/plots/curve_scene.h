/// Where curves and their markers fall in an area. The work of a zoom grows with the area's width, and hardly with the
/// number of points.
#pragma once

#include "model/runs/curves.h"
#include "views/plots/plot_scale.h"

#include <QPolygonF>

namespace cairn {

class CurveScene {
public:
    struct Range {
        double low;
        double high;
    };
    struct Line {
        PlottedCurve curve;
        /// In pixels, and broken where the values have no place.
        std::vector<QPolygonF> rawPieces;
        std::vector<QPolygonF> smoothPieces;

        const CurveIndex& shown() const { return curve.smooth ? *curve.smooth : *curve.raw; }
    };

    void setCurves(std::vector<PlottedCurve> curves);
    void setLogarithmic(bool isLogarithmic);
    void setArea(const QRectF& area);
    /// Without a range of steps all of them show, and without one of values all those of the steps on show.
    void setZoom(std::optional<Range> steps, std::optional<Range> values = {});
    bool isZoomed() const { return steps_ || values_; }
    const std::optional<Range>& zoomedSteps() const { return steps_; }
    const std::optional<Range>& zoomedValues() const { return values_; }

    const std::vector<Line>& lines() const { return lines_; }
    /// Grows whenever the lines move.
    std::uint64_t revision() const { return revision_; }
    const QRectF& area() const { return area_; }
    const PlotScale& x() const { return x_; }
    const PlotScale& y() const { return y_; }
    /// One whose score is NaN sits on the top edge.
    QPointF pixelOf(const PlottedCurve::Marker& marker) const;

private:
    void layOut();
    void fitSteps();
    void fitValues();
    std::vector<QPolygonF> trace(const CurveIndex& index) const;

    std::vector<Line> lines_;
    std::uint64_t revision_ = 0;
    std::optional<Range> steps_;
    std::optional<Range> values_;
    QRectF area_;
    PlotScale x_;
    PlotScale y_;
};

} // namespace cairn
