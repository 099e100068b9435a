/// A line for each run through its hyperparameters to its score. Dragging along an axis selects the runs in that range.
#pragma once

#include "views/plots/scatter_plot.h"

namespace cairn {

class ParallelPlot : public Plot {
public:
    explicit ParallelPlot(Selection& selection);

    void setRuns(RankedRuns runs);
    /// Of an axis. The last is the score's.
    QLineF lineOf(std::size_t axis) const;
    std::size_t axisCount() const;

protected:
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    struct Brush {
        double from;
        double to;
    };

    const SettingAxis& axisAt(std::size_t axis) const { return axis + 1 < axisCount() ? axes_[axis] : runs_.scores; }
    SettingScale scaleOf(std::size_t axis) const { return {axisAt(axis), lineOf(axis).y2(), lineOf(axis).y1()}; }
    std::vector<QPolygonF> linesOfRuns() const;
    void paintAxis(QPainter& painter, std::size_t axis) const;
    void selectBrushed();

    Selection& selection_;
    RankedRuns runs_;
    std::vector<std::string> names_;
    std::vector<SettingAxis> axes_;
    std::map<std::size_t, Brush> brushes_; ///< In the positions of their axes.
    std::optional<std::size_t> dragged_;
    bool isSelecting_ = false;
};

} // namespace cairn
