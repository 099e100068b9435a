/// A statistic of each layer across a run's checkpoints, coloured by its drift. It reads them while it shows.
#pragma once

#include "model/compare/timeline_model.h"
#include "views/widgets/widgets.h"

namespace cairn {

class GridView;

class TimelinePanel : public Card {
    Q_OBJECT

public:
    explicit TimelinePanel(TimelineModel& model);

    void setRun(RunPtr run);

Q_SIGNALS:
    /// By a double click or Enter.
    void cellChosen(const std::string& checkpoint, const std::string& tensor);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void readRun();
    void showSummary();
    void fitColumns();

    TimelineModel& model_;
    RunPtr run_;
    QLabel* summary_;
    GridView* grid_;
};

} // namespace cairn
