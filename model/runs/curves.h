/// Turns the runs' logs and scores, and rows of numbers, into the curves that plots draw.
#pragma once

#include "core/engine/engine.h"

#include <QPointF>
#include <QString>

#include <set>
#include <span>

namespace cairn {

/// One metric of one run, with its checkpoints as markers.
struct PlottedCurve {
    struct Marker {
        QPointF position; ///< Its y is NaN where the score is.
        std::string path; ///< Empty for one that leads nowhere.
        std::string name;
        bool isBest = false;
        bool isLeaving = false; ///< A plan removes or slims it.
    };

    RunPtr run;
    QString label;
    QString axis;
    std::shared_ptr<const Curve> points;
    std::vector<Marker> markers;
    std::size_t color = 0;
};

/// Every metric that can be drawn, monitors first.
std::vector<std::string> curveNames(std::span<const RunPtr> runs);
/// From each run's log, or else from its checkpoints' scores. Runs are named relative to `folder`. Steps and
/// epochs cannot share a plot, so only the curves with the axis of `leadingRun`, or else of the first, are made.
std::vector<PlottedCurve> makeCurves(std::span<const RunPtr> runs, const std::string& metric, const std::string& folder,
                                     const std::string& leadingRun, const std::set<std::string>& onlyRuns = {});

/// Of the metric that ranks the selected checkpoint's run, or else the first that loses anything.
std::vector<PlottedCurve> makeCurves(const PruneDecisions& plan, const std::string& selected,
                                     const std::string& folder);

/// Values by their index, with markers on the outliers. None for no values.
std::vector<PlottedCurve> makeCurves(std::span<const double> values, const QString& axis,
                                     std::span<const Outlier> outliers);

} // namespace cairn
