#include "core/runs/matching/logged_scores.h"

#include <cmath>

namespace cairn {
namespace {

/// The last point that was logged at each value of the counter.
std::map<double, const Point*> pointsBy(Axis counter, const Curve& curve, Axis axisOfCurve) {
    std::map<double, const Point*> points;
    for (const Point& point : curve) {
        if (counter == Axis::Epoch && !std::isnan(point.epoch))
            points[point.epoch] = &point;
        else if (counter == Axis::Step && axisOfCurve == Axis::Step)
            points[static_cast<double>(point.step)] = &point;
    }
    return points;
}

} // namespace

void takeLoggedScores(std::span<Checkpoint* const> rows, const History& history, const LogMatch& match,
                      std::size_t log) {
    for (const auto& [name, curve] : history.curves) {
        const std::map<double, const Point*> points = pointsBy(match.counter, curve, history.axis);
        for (Checkpoint* row : rows) {
            const auto own = match.counter == Axis::Epoch ? row->epoch : std::optional<double>(row->step);
            const auto found = own ? points.find(*own + match.offset) : points.end();
            if (found == points.end())
                continue;
            row->offerLogged(name, found->second->value, {log, match.counter, found->first});
            row->logPosition = found->second->step;
        }
    }
}

void listOwnLog(Run& run, const std::string& path) {
    const Axis axis = run.history->axis;
    RunLog log{path};
    for (Checkpoint& row : run.checkpoints) {
        if (!row.logPosition)
            continue;
        const auto position = static_cast<double>(*row.logPosition);
        const auto own = axis == Axis::Epoch ? row.epoch : std::optional<double>(row.step);
        const double offset = position - own.value_or(position);
        if (!log.match || std::abs(offset) == 1)
            log.match = LogMatch{axis, std::abs(offset) == 1 ? static_cast<int>(offset) : 0, Proof::Rule};
        for (auto& [name, metric] : row.metrics) {
            if (metric.source == MetricSource::Log && !metric.loggedAt)
                metric.loggedAt = LoggedAt{run.logs.size(), axis, position};
        }
    }
    if (!log.match)
        log.whyUnmatched = "none of its rows is of a checkpoint";
    run.logs.push_back(std::move(log));
}

void addLogByRule(Run& run, const std::string& path, History history, Axis counter, int offset) {
    const LogMatch match{counter, offset, Proof::Rule};
    std::vector<Checkpoint*> models;
    for (Checkpoint& row : run.checkpoints) {
        if (row.holds == Holding::Model)
            models.push_back(&row);
    }
    if (!history.curves.empty()) {
        takeLoggedScores(models, history, match, run.logs.size());
        run.logs.push_back({.path = path, .match = match});
    }
    run.addHistory(std::move(history));
}

} // namespace cairn
