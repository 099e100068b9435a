#pragma once

#include "model/curves.h"
#include "views/plot_scale.h"

#include <QPolygonF>
#include <QWidget>

namespace cairn {

/// Metric curves, with each checkpoint as a marker that can be clicked.
class CurvePlot : public QWidget {
    Q_OBJECT

public:
    CurvePlot();

    void setCurves(std::vector<Curve> curves);
    void setLogarithmic(bool logarithmic);
    void setSelected(const std::string& path);
    const Curve::Marker* markerAt(const std::string& path) const;
    /// Where a checkpoint is drawn, if it is.
    std::optional<QPoint> markerPosition(const std::string& path) const;

Q_SIGNALS:
    void checkpointClicked(const std::string& path);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    void layOut();
    std::vector<QPolygonF> trace(const Series& points) const;
    QPointF pixelOf(const Curve::Marker& marker) const;
    const Curve::Marker* markerNear(QPointF pixel) const;
    void paintMarker(QPainter& painter, const Curve::Marker& marker, const QColor& color) const;
    void paintLegend(QPainter& painter) const;

    std::vector<Curve> curves_;
    std::vector<std::vector<QPolygonF>> lines_; ///< Of each curve, broken where its values have no place.
    std::string selected_;
    QRectF area_;
    PlotScale x_;
    PlotScale y_;
};

} // namespace cairn
