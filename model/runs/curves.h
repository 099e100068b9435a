/// Turns the runs' logs and scores, and rows of numbers, into the curves that plots draw.
#pragma once

#include "core/engine/engine.h"
#include "core/runs/logs/curve_view.h"

#include <QPointF>
#include <QString>

#include <span>

namespace cairn {

enum class ChartAxis : std::uint8_t { Step, Epoch, Time };

/// One metric of one run, with its checkpoints as markers. Its x values are whole numbers of `unit`.
struct PlottedCurve {
    struct Marker {
        QPointF position; ///< Its y is NaN where the score is.
        std::string path; ///< Empty for one that leads nowhere.
        std::string name;
        bool isBest = false;
        bool isLeaving = false; ///< A plan removes or slims it.
    };
    struct Spread {
        double x;
        double low;
        double high;
    };

    std::string run; ///< Its path, or "".
    QString label;
    QString axis;
    QString metric;
    double unit = 1; ///< What one step of its points is on the axis.
    std::shared_ptr<const CurveIndex> raw;
    std::shared_ptr<const CurveIndex> smooth; ///< Null without smoothing.
    std::vector<Marker> markers;
    std::vector<Spread> band;
    int color = 0; ///< As `Selection::colorOf` gives it.
    bool isDashed = false;
};

/// Whether the run can place that metric on that axis.
bool hasAxis(const Run& run, const std::string& metric, ChartAxis axis);
/// From the run's log, or else from its checkpoints' scores. Nothing where it has no such curve on that axis.
std::optional<PlottedCurve> makeCurve(const RunPtr& run, const std::string& metric, ChartAxis axis);
/// The mean of curves on one axis, with a band from the lowest to the highest.
PlottedCurve meanOf(std::span<const PlottedCurve> curves);
/// The curve of the metric that ranks a run, with what the plan does to its checkpoints.
std::vector<PlottedCurve> makeCurves(const RunPlan& plan);
/// Values at each multiple of `unit`, with markers on the outliers. None for no values.
std::vector<PlottedCurve> makeCurves(std::span<const double> values, const QString& axis,
                                     std::span<const Outlier> outliers, double unit = 1);

} // namespace cairn
