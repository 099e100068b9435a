/// Curves with markers that can be clicked. The wheel and +/- zoom, dragging zooms to a box, arrows pan, and F or a
/// double click fits.
#pragma once

#include "views/plots/curve_painting.h"
#include "views/plots/plot.h"

namespace cairn {

class CurvePlot : public Plot {
    Q_OBJECT

public:
    explicit CurvePlot(const QString& name);

    /// Keeps the zoom.
    void setCurves(std::vector<PlottedCurve> curves);
    void setEmptyText(const QString& text);
    void setLogarithmic(bool logarithmic);
    /// The run whose checkpoints are marked, and the checkpoint that gets a ring.
    void setSelected(const std::string& run, const std::string& checkpoint);
    /// The run whose lines are drawn over the others.
    void setEmphasized(const std::string& run);
    /// These take what another plot announces.
    void setCursorAt(std::optional<double> step);
    void setSteps(std::optional<CurveScene::Range> steps);
    void fit();

    const CurveScene& scene() const { return scene_; }
    /// The values at the cursor. Under the pointer, the nearest comes first.
    std::vector<Readout> readouts() const;
    const PlottedCurve::Marker* markerAt(const std::string& path) const;
    /// Where a checkpoint is drawn, if it is.
    std::optional<QPoint> markerPosition(const std::string& path) const;

Q_SIGNALS:
    /// A marker's checkpoint, or a line's run.
    void pathClicked(const std::string& path);
    void runHovered(const std::string& run);
    void cursorMoved(std::optional<double> step);
    void zoomed(std::optional<cairn::CurveScene::Range> steps);

protected:
    void paint(QPainter& painter) const override;
    void paintOverlay(QPainter& painter) const override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Hit {
        const PlottedCurve::Marker* marker;
        int color;
    };

    std::optional<Hit> markerNear(QPointF pixel) const;
    /// Of the checkpoint that a click there selects, or "".
    std::string pathNear(QPointF pixel) const;
    /// That of the line that passes close by the pointer, or "".
    std::string runNearPointer() const;
    void layOutArea();
    /// To the steps between two pixel columns.
    void zoomTo(double left, double right, std::optional<CurveScene::Range> values = {});
    void zoomBy(double factor, double pixel);
    /// Kept between paints, since hovering and selecting do not move the lines.
    const QImage& imageOfLines() const;

    CurveScene scene_;
    mutable QImage lines_;
    mutable std::tuple<std::uint64_t, qint64, double> linesKey_;
    QString emptyText_;
    std::string selectedRun_;
    std::string selected_;
    std::string emphasized_;
    std::optional<double> cursor_;
    std::optional<QPointF> pointer_;
    std::optional<QPointF> dragStart_;
};

} // namespace cairn
