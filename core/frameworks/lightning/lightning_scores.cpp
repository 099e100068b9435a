#include "core/frameworks/lightning/lightning_scores.h"

#include "core/base/text.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/runs/naming/apply_name.h"

#include <cmath>

namespace cairn {
namespace {

bool isStored(const Metric& metric) {
    return metric.source == MetricSource::Checkpoint || metric.source == MetricSource::BestK;
}

bool savesMidEpoch(const Checkpoint& checkpoint, const std::string& monitor) {
    return lightningStateOf(checkpoint) != nullptr &&
           std::ranges::any_of(lightningStateOf(checkpoint)->callbacks, [&](const CallbackState& callback) {
               return callback.savesMidEpoch && callback.monitor == monitor;
           });
}

/// The log's value for the moment at which the checkpoint was saved.
const Point* loggedPoint(const History& history, const Curve& curve, const Checkpoint& checkpoint) {
    // Logging a metric called `step` replaces the axis, nearly always with the epoch.
    const bool countsEpochs = history.axis == Axis::Epoch ||
                              (curve.size() > 1 && static_cast<double>(curve.back().step) == curve.back().epoch &&
                               checkpoint.step > curve.back().step + 1);
    std::optional<std::int64_t> position = checkpoint.logPosition;
    if (countsEpochs)
        position = checkpoint.epoch ? wholeNumber(*checkpoint.epoch) : std::nullopt;
    const Point* point = position && history.axis != Axis::Row ? pointAt(curve, *position) : nullptr;
    return point != nullptr && (std::isnan(point->epoch) || !checkpoint.epoch || point->epoch == checkpoint.epoch)
               ? point
               : nullptr;
}

/// A callback that fires between validations stores the score of the one before.
bool isLeftOver(const History& history, const Checkpoint& checkpoint, const std::string& name, double score) {
    const bool midEpoch = savesMidEpoch(checkpoint, name);
    const Curve* curve = history.find(name);
    if (curve == nullptr || history.axis != Axis::Step || !checkpoint.logPosition)
        return midEpoch && name.starts_with("val");
    if (const Point* own = loggedPoint(history, *curve, checkpoint); own != nullptr && sameScore(own->value, score))
        return false;
    const Point* earlier = pointBefore(*curve, *checkpoint.logPosition);
    return earlier != nullptr && sameScore(earlier->value, score) && (midEpoch || earlier->epoch < checkpoint.epoch);
}

/// Lightning stores a NaN score as the worst infinity.
void restoreNan(Checkpoint& checkpoint, const NameFields& fields, const History& history) {
    for (auto& named : checkpoint.metrics) {
        const Curve* curve = std::isinf(named.second.value) ? history.find(named.first) : nullptr;
        const Point* point = curve != nullptr ? loggedPoint(history, *curve, checkpoint) : nullptr;
        const auto inName = std::ranges::find(fields.metrics, named.first, &NamedNumber::name);
        const bool wasInfinite = (point != nullptr && std::isinf(point->value)) ||
                                 (inName != fields.metrics.end() && std::isinf(inName->value));
        if (std::isinf(named.second.value) && !wasInfinite)
            named.second.value = NAN;
    }
}

} // namespace

Agreement logAgreement(const History& history, const Checkpoint& checkpoint, const NameFields& fields) {
    bool confirms = false;
    bool contradicts = false;
    const auto compare = [&](const std::string& name, const auto& matches) {
        const Curve* curve = history.find(name);
        const Point* point = curve != nullptr ? loggedPoint(history, *curve, checkpoint) : nullptr;
        if (point == nullptr)
            return;
        if (matches(point->value))
            confirms = true;
        else
            contradicts = true;
    };
    for (const auto& named : checkpoint.metrics) {
        const double score = named.second.value;
        // A spreadsheet may have rounded the log.
        const auto isClose = [&](double logged) {
            return sameScore(logged, score) || std::abs(logged - score) < 1e-4 * std::abs(score);
        };
        if (isStored(named.second) && !isLeftOver(history, checkpoint, named.first, score))
            compare(named.first, isClose);
        else if (isStored(named.second))
            confirms = true;
    }
    for (const NamedNumber& metric : fields.metrics) {
        if (metric.value != 0 && !checkpoint.score(metric.name))
            compare(metric.name, [&](double logged) { return metric.couldBe(logged); });
    }
    if (contradicts)
        return Agreement::Contradicts;
    return confirms ? Agreement::Confirms : Agreement::SaysNothing;
}

void reconcileWithLog(Checkpoint& checkpoint, NameFields fields, const History& history, const std::string& monitor) {
    const bool isOwnLog = logAgreement(history, checkpoint, fields) != Agreement::Contradicts;
    const auto dropIfLeftOver = [&](const std::string& name, double score) {
        if (!isLeftOver(history, checkpoint, name, score))
            return false;
        checkpoint.notes.push_back("The " + name + " that it stores is left over from an earlier validation.");
        std::erase_if(fields.metrics, [&](const NamedNumber& metric) { return metric.name == name; });
        return true;
    };
    std::erase_if(checkpoint.metrics, [&](const auto& named) {
        return isStored(named.second) && dropIfLeftOver(named.first, named.second.value);
    });
    for (const auto& [name, curve] : history.curves) {
        if (const Point* point = isOwnLog ? loggedPoint(history, curve, checkpoint) : nullptr) {
            checkpoint.offerMetric(equalsIgnoringCase(name, monitor) ? monitor : name, point->value, MetricSource::Log);
            checkpoint.logPosition = point->step;
        }
    }
    if (!isOwnLog) {
        checkpoint.notes.emplace_back("Its scores contradict the log, which must be of another run.");
        checkpoint.logPosition.reset();
    }
    // A callback that fires between validations names its file by the scores of the one before.
    const auto wroteItMidEpoch = [&](const CallbackState& callback) {
        return callback.savesMidEpoch && !callback.monitorsScore() && callback.namesFile(checkpoint.name);
    };
    if (lightningStateOf(checkpoint) != nullptr &&
        std::ranges::any_of(lightningStateOf(checkpoint)->callbacks, wroteItMidEpoch))
        std::erase_if(fields.metrics,
                      [](const NamedNumber& metric) { return splitOf(metric.name) == Split::Validation; });
    applyName(checkpoint, fields);
    restoreNan(checkpoint, fields, history);
}

} // namespace cairn
