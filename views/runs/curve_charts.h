/// A row of charts with one cursor and one zoom. There are as many as fit.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace cairn {

class CurvePlot;

class CurveCharts : public QWidget {
public:
    explicit CurveCharts(Workspace& workspace);

    /// The axis, the smoothing, the scale and the grouping, for the caller to place.
    QWidget* controls() const { return controls_; }

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Pane {
        QWidget* card;
        QComboBox* metric;
        QLabel* key;
        CurvePlot* plot;
    };

    Pane makePane(std::size_t position);
    QWidget* makeControls();
    void changeOptions(const std::function<void(ChartOptions&)>& change);
    void showCharts();
    void showControls();
    void showSelection();

    Workspace& workspace_;
    std::vector<Pane> panes_;
    QComboBox* axis_;
    QComboBox* smoothing_;
    QComboBox* grouping_;
    QWidget* controls_;
};

} // namespace cairn
