/// Each run's score against its value of one hyperparameter. A click selects a run.
#pragma once

#include "model/shell/selection.h"
#include "views/plots/plot.h"
#include "views/plots/setting_scale.h"

namespace cairn {

/// The runs that are shown and can be compared, for the plots of their settings.
struct RankedRuns {
    explicit RankedRuns(StandingsPtr all = std::make_shared<const Standings>());

    StandingsPtr standings;
    std::vector<const LeaderboardRow*> rows; ///< The best first.
    SettingAxis scores;
};

class ScatterPlot : public Plot {
public:
    explicit ScatterPlot(Selection& selection);

    void setRuns(RankedRuns runs, const std::string& setting);

protected:
    void paint(QPainter& painter) const override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRectF area() const;
    /// For each run. Its x is NaN where the run lacks the setting.
    std::vector<QPointF> pixels() const;

    Selection& selection_;
    RankedRuns runs_;
    SettingAxis axis_;
};

} // namespace cairn
