/// What mattered: the score against each hyperparameter, the most influential first.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

class QLabel;

namespace cairn {

class ScatterPlot;

class InfluenceCharts : public QWidget {
public:
    explicit InfluenceCharts(Workspace& workspace);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Pane {
        QWidget* card;
        QLabel* name;
        QLabel* share;
        ScatterPlot* plot;
    };

    void addPane();
    void refresh();

    Workspace& workspace_;
    QWidget* row_;
    QLabel* method_;
    std::vector<Pane> panes_;
};

} // namespace cairn
