/// The curve plot, with its choice of metric, scale and smoothing.
#pragma once

#include "views/plots/curve_plot.h"

class QComboBox;

namespace cairn {

class CurvePanel : public QWidget {
public:
    CurvePanel();

    /// Keeps the metric that the user chose, where these runs have it, and the zoom within one folder.
    void setRuns(std::vector<RunPtr> runs, const std::string& folder);
    /// By path. With none, all the runs are drawn.
    void showOnly(std::set<std::string> runs);
    /// Marks a checkpoint, and turns to its run's monitor if the run has no curve on show.
    void follow(const Run& run, const std::string& path);
    CurvePlot& plot() { return *plot_; }

private:
    void showMetric(const std::string& metric);

    std::vector<RunPtr> runs_;
    std::set<std::string> onlyRuns_;
    std::string folder_;
    std::vector<std::string> metrics_;
    std::string chosen_;
    std::string shown_;
    std::string followedRun_;
    QComboBox* metricBox_;
    CurvePlot* plot_;
};

} // namespace cairn
