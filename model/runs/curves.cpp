#include "model/runs/curves.h"

#include "core/runs/ranking/ranking.h"
#include "core/runs/summary.h"
#include "model/shell/qt_text.h"

#include <QObject>

#include <cmath>
#include <set>

namespace cairn {
namespace {

/// A checkpoint without a score of its own sits on the last logged value before it.
std::optional<QPointF> loggedPosition(const Checkpoint& checkpoint, const Curve& curve, const std::string& metric) {
    if (!checkpoint.logPosition)
        return std::nullopt;
    const Point* point = pointAt(curve, *checkpoint.logPosition);
    point = point != nullptr ? point : pointBefore(curve, *checkpoint.logPosition);
    if (point == nullptr)
        return std::nullopt;
    return QPointF(static_cast<double>(*checkpoint.logPosition), checkpoint.score(metric).value_or(point->value));
}

PlottedCurve makeCurve(const RunPtr& run, const std::string& metric) {
    const Curve* logged = run->history->find(metric);
    const bool bySteps = logged != nullptr
                             ? run->history->axis == Axis::Step
                             : run->stepsLead && std::ranges::any_of(run->checkpoints, [](const Checkpoint& c) {
                                   return c.step.has_value();
                               });
    PlottedCurve curve{run, {}, bySteps ? QObject::tr("step") : QObject::tr("epoch"), {run->history, logged}, {}};
    if (logged != nullptr && run->history->axis == Axis::Row)
        curve.axis = QObject::tr("row");

    Curve scores;
    const Checkpoint* best = bestOf(*run);
    for (const Checkpoint& checkpoint : run->checkpoints) {
        std::optional<QPointF> position;
        const auto score = checkpoint.score(metric);
        if (logged != nullptr) {
            position = loggedPosition(checkpoint, *logged, metric);
        } else if (score && (bySteps ? checkpoint.step.has_value() : checkpoint.epoch.has_value())) {
            scores.push_back(
                {bySteps ? checkpoint.step.value_or(0) : std::llround(checkpoint.epoch.value_or(0)), *score});
            position = QPointF(static_cast<double>(scores.back().step), *score);
        }
        if (position && checkpoint.status() != Status::Link)
            curve.markers.push_back({*position, checkpoint.path, checkpoint.name, &checkpoint == best});
    }
    std::ranges::stable_sort(scores, {}, &Point::step);
    if (logged == nullptr)
        curve.points = std::make_shared<const Curve>(std::move(scores));
    return curve;
}

} // namespace

std::vector<std::string> curveNames(std::span<const RunPtr> runs) {
    std::set<std::string> found;
    for (const RunPtr& run : runs) {
        for (const auto& named : run->history->curves)
            found.insert(named.first);
        for (std::string& name : run->metricNames())
            found.insert(std::move(name));
    }
    std::vector<std::string> names;
    for (std::string& monitor : monitorsOf(runs)) {
        if (found.erase(monitor) > 0)
            names.push_back(std::move(monitor));
    }
    names.insert(names.end(), found.begin(), found.end());
    return names;
}

std::vector<PlottedCurve> makeCurves(std::span<const RunPtr> runs, const std::string& metric, const std::string& folder,
                                     const std::string& leadingRun, const std::set<std::string>& onlyRuns) {
    std::vector<PlottedCurve> curves;
    for (const RunPtr& run : runs) {
        if (!onlyRuns.empty() && !onlyRuns.contains(run->path))
            continue;
        PlottedCurve curve = makeCurve(run, metric);
        curve.color = static_cast<std::size_t>(&run - runs.data());
        curve.label = toQt(shortLabel(*run, folder));
        if (!curve.points->empty())
            curves.push_back(std::move(curve));
    }
    if (!curves.empty()) {
        const auto lead =
            std::ranges::find(curves, leadingRun, [](const PlottedCurve& curve) { return curve.run->path; });
        const QString axis = (lead != curves.end() ? *lead : curves.front()).axis;
        std::erase_if(curves, [&](const PlottedCurve& curve) { return curve.axis != axis; });
    }
    return curves;
}

std::vector<PlottedCurve> makeCurves(const PruneDecisions& plan, const std::string& selected,
                                     const std::string& folder) {
    std::vector<RunPtr> runs;
    std::set<std::string> leaving;
    RunPtr lead;
    for (const RunPlan& run : plan.runs) {
        runs.push_back(run.run);
        for (const PlanItem& item : run.items) {
            if (item.action != Action::Keep)
                leaving.insert(item.checkpoint->path);
            if (item.checkpoint->path == selected || (!lead && item.action != Action::Keep))
                lead = run.run;
        }
    }
    if (runs.empty())
        return {};
    lead = lead ? lead : runs.front();
    std::vector<PlottedCurve> curves = makeCurves(runs, lead->monitor, folder, lead->path);
    for (PlottedCurve& curve : curves) {
        for (PlottedCurve::Marker& marker : curve.markers)
            marker.isLeaving = leaving.contains(marker.path);
    }
    return curves;
}

std::vector<PlottedCurve> makeCurves(std::span<const double> values, const QString& axis,
                                     std::span<const Outlier> outliers) {
    constexpr std::size_t mostMarkers = 50;
    if (values.empty())
        return {};
    Curve points;
    for (const double value : values)
        points.push_back({std::ssize(points), value});
    PlottedCurve curve{nullptr, {}, axis, std::make_shared<const Curve>(std::move(points))};
    for (const Outlier& outlier : outliers.first(std::min(outliers.size(), mostMarkers)))
        curve.markers.push_back({{static_cast<double>(outlier.channel), values[outlier.channel]},
                                 {},
                                 QString("%1 %2").arg(axis).arg(outlier.channel).toStdString(),
                                 true});
    return {curve};
}

} // namespace cairn
