#include "model/runs/curves.h"

#include "core/runs/ranking/ranking.h"

#include <QObject>

#include <cmath>

namespace cairn {
namespace {

constexpr double epochUnit = 1e-4;
/// Times are drawn in minutes, and kept to a millisecond.
constexpr double timeUnit = 1.0 / 60'000;
/// Past this, a position would not fit its integer.
constexpr double furthest = 1e14;
constexpr int meanPoints = 200;

std::shared_ptr<const CurveIndex> indexOf(Curve points) {
    return std::make_shared<const CurveIndex>(std::make_shared<const Curve>(std::move(points)));
}

double epochOf(const Point& point, Axis axis) {
    return axis == Axis::Step || !std::isnan(point.epoch) ? point.epoch : static_cast<double>(point.step);
}

/// The points within one epoch are spread over it, so that the last of them meets that epoch's evaluation.
std::vector<double> epochsOf(const Curve& curve, Axis axis) {
    std::vector<double> epochs(curve.size());
    for (std::size_t first = 0, end = 0; first < curve.size(); first = end) {
        const double epoch = epochOf(curve[first], axis);
        for (end = first + 1; end < curve.size() && epochOf(curve[end], axis) == epoch;)
            ++end;
        for (std::size_t i = first; i < end; ++i)
            epochs[i] = epoch - static_cast<double>(end - 1 - i) / static_cast<double>(end - first);
    }
    return epochs;
}

double startOf(const History& history) {
    double start = HUGE_VAL;
    for (const auto& [name, curve] : history.curves)
        start = std::fmin(start, curve.front().time);
    return start;
}

/// In units, for each point. NaN for one that has no place.
std::vector<double> positionsOf(const Curve& curve, const History& history, ChartAxis axis) {
    std::vector<double> positions =
        axis == ChartAxis::Epoch ? epochsOf(curve, history.axis) : std::vector<double>(curve.size());
    const double start = startOf(history);
    for (std::size_t i = 0; i < curve.size(); ++i) {
        const double position = axis == ChartAxis::Epoch ? positions[i] / epochUnit : (curve[i].time - start) * 1000;
        positions[i] = std::abs(position) < furthest ? std::round(position) : NAN;
    }
    return positions;
}

void addLogged(const RunPtr& run, const Curve& logged, const std::string& metric, ChartAxis axis, PlottedCurve& curve) {
    std::vector<double> positions;
    if (axis == ChartAxis::Step) {
        curve.raw = std::make_shared<const CurveIndex>(std::shared_ptr<const Curve>(run->history, &logged));
    } else {
        positions = positionsOf(logged, *run->history, axis);
        Curve points;
        points.reserve(logged.size());
        for (std::size_t i = 0; i < logged.size(); ++i) {
            if (!std::isnan(positions[i]))
                points.push_back({static_cast<std::int64_t>(positions[i]), logged[i].value});
        }
        if (!std::ranges::is_sorted(points, {}, &Point::step))
            std::ranges::stable_sort(points, {}, &Point::step);
        curve.raw = indexOf(std::move(points));
    }
    for (const Checkpoint& checkpoint : run->checkpoints) {
        if (!checkpoint.logPosition || checkpoint.status() == Status::Link)
            continue;
        // A checkpoint without a score of its own sits on the last logged value before it.
        const Point* point = pointAt(logged, *checkpoint.logPosition);
        point = point != nullptr ? point : pointBefore(logged, *checkpoint.logPosition);
        if (point == nullptr)
            continue;
        const double x =
            positions.empty() ? static_cast<double>(*checkpoint.logPosition) : positions[point - logged.data()];
        if (!std::isnan(x))
            curve.markers.push_back(
                {{x, checkpoint.score(metric).value_or(point->value)}, checkpoint.path, checkpoint.name});
    }
}

std::optional<double> positionOf(const Checkpoint& checkpoint, const Run& run, ChartAxis axis) {
    if (axis == ChartAxis::Step)
        return run.stepsLead ? std::optional<double>(checkpoint.step) : std::nullopt;
    if (axis == ChartAxis::Epoch && checkpoint.epoch && *checkpoint.epoch / epochUnit < furthest)
        return std::round(*checkpoint.epoch / epochUnit);
    return std::nullopt;
}

void addStored(const Run& run, const std::string& metric, ChartAxis axis, PlottedCurve& curve) {
    Curve scores;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const std::optional<double> score = checkpoint.score(metric);
        const std::optional<double> x = positionOf(checkpoint, run, axis);
        if (!score || !x || checkpoint.status() == Status::Link)
            continue;
        scores.push_back({static_cast<std::int64_t>(*x), *score});
        curve.markers.push_back({{*x, *score}, checkpoint.path, checkpoint.name});
    }
    std::ranges::stable_sort(scores, {}, &Point::step);
    curve.raw = indexOf(std::move(scores));
}

/// NaN outside the curve.
double valueAt(const CurveIndex& index, double x) {
    const Curve& points = index.curve();
    const std::size_t after = index.find(x);
    if (after == points.size())
        return NAN;
    const auto right = static_cast<double>(points[after].step);
    if (right == x || after == 0)
        return right == x ? points[after].value : NAN;
    const auto left = static_cast<double>(points[after - 1].step);
    return std::lerp(points[after - 1].value, points[after].value, (x - left) / (right - left));
}

} // namespace

bool hasAxis(const Run& run, const std::string& metric, ChartAxis axis) {
    const Curve* logged = run.history->find(metric);
    if (logged == nullptr)
        return std::ranges::any_of(
            run.checkpoints, [&](const Checkpoint& row) { return row.score(metric) && positionOf(row, run, axis); });
    if (axis == ChartAxis::Step)
        return run.history->axis == Axis::Step;
    return !std::isnan(axis == ChartAxis::Epoch ? epochOf(logged->back(), run.history->axis) : logged->back().time);
}

std::optional<PlottedCurve> makeCurve(const RunPtr& run, const std::string& metric, ChartAxis axis) {
    if (!hasAxis(*run, metric, axis))
        return std::nullopt;
    const auto kind = static_cast<std::size_t>(axis);
    PlottedCurve curve{.run = run->path,
                       .axis = std::array{QObject::tr("step"), QObject::tr("epoch"), QObject::tr("minute")}.at(kind),
                       .unit = std::array{1.0, epochUnit, timeUnit}.at(kind)};
    if (const Curve* logged = run->history->find(metric))
        addLogged(run, *logged, metric, axis, curve);
    else
        addStored(*run, metric, axis, curve);
    if (const Checkpoint* best = run->checkpoints.size() > 1 ? bestOf(*run) : nullptr) {
        for (PlottedCurve::Marker& marker : curve.markers)
            marker.isBest = marker.path == best->path;
    }
    return curve.raw->curve().empty() ? std::nullopt : std::optional(std::move(curve));
}

PlottedCurve meanOf(std::span<const PlottedCurve> curves) {
    PlottedCurve mean{.axis = curves.front().axis, .unit = curves.front().unit};
    double first = HUGE_VAL;
    double last = -HUGE_VAL;
    for (const PlottedCurve& curve : curves) {
        first = std::min(first, static_cast<double>(curve.raw->curve().front().step));
        last = std::max(last, static_cast<double>(curve.raw->curve().back().step));
    }
    Curve points;
    for (int i = 0; i <= meanPoints; ++i) {
        const double x = std::round(std::lerp(first, last, static_cast<double>(i) / meanPoints));
        PlottedCurve::Spread spread{x, HUGE_VAL, -HUGE_VAL};
        double sum = 0;
        int count = 0;
        for (const PlottedCurve& curve : curves) {
            if (const double value = valueAt(curve.smooth ? *curve.smooth : *curve.raw, x); std::isfinite(value)) {
                spread = {x, std::min(spread.low, value), std::max(spread.high, value)};
                sum += value;
                ++count;
            }
        }
        if (count > 0 && std::abs(x) < furthest) {
            points.push_back({static_cast<std::int64_t>(x), sum / count});
            mean.band.push_back(spread);
        }
    }
    mean.raw = indexOf(std::move(points));
    return mean;
}

std::vector<PlottedCurve> makeCurves(const RunPlan& plan) {
    const Run& run = *plan.run;
    auto curve = makeCurve(plan.run, run.monitor,
                           hasAxis(run, run.monitor, ChartAxis::Step) ? ChartAxis::Step : ChartAxis::Epoch);
    if (!curve)
        return {};
    std::map<std::string_view, Action> actions;
    for (const PlanItem& item : plan.items)
        actions[item.checkpoint->path] = item.action;
    for (PlottedCurve::Marker& marker : curve->markers)
        marker.isLeaving = actions[marker.path] != Action::Keep;
    return {*curve};
}

std::vector<PlottedCurve> makeCurves(std::span<const double> values, const QString& axis,
                                     std::span<const Outlier> outliers, double unit) {
    constexpr std::size_t mostMarkers = 50;
    if (values.empty())
        return {};
    Curve points;
    for (const double value : values)
        points.push_back({std::ssize(points), value});
    PlottedCurve curve{.axis = axis, .unit = unit, .raw = indexOf(std::move(points))};
    for (const Outlier& outlier : outliers.first(std::min(outliers.size(), mostMarkers)))
        curve.markers.push_back({{static_cast<double>(outlier.channel), values[outlier.channel]},
                                 {},
                                 QString("%1 %2").arg(axis).arg(outlier.channel).toStdString()});
    return {curve};
}

} // namespace cairn
