#include "core/runs/matching/counted_log.h"

#include "core/base/text.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>

namespace cairn {

std::optional<double> countOf(const Checkpoint& checkpoint, Counter counter) {
    if (counter == Counter::Epoch)
        return checkpoint.epoch;
    if (counter == Counter::Step)
        return checkpoint.step;
    return checkpoint.epoch || checkpoint.step ? std::nullopt : std::optional<double>(checkpoint.nameCounter);
}

bool Reading::sharesUnit() const {
    return (own == Counter::Epoch && logged == Axis::Epoch) || (own == Counter::Step && logged == Axis::Step);
}

CountedLog::CountedLog(const History& history) : history_(history) {
    std::tuple<bool, Split, std::size_t> worth{};
    for (const auto& [name, curve] : history.curves) {
        const auto own = std::tuple(curve.size() > 1, splitOf(name), curve.size());
        if (isScoreName(name) && own > worth) {
            worth = own;
            keyCurve_ = &curve;
        }
    }
}

bool CountedLog::counts(Axis counter) const {
    if (keyCurve_ == nullptr)
        return false;
    if (counter != Axis::Epoch)
        return history_.axis == counter;
    return std::ranges::any_of(*keyCurve_, [](const Point& point) { return !std::isnan(point.epoch); });
}

const std::map<double, const Point*>& CountedLog::byEpoch(const Curve& curve) {
    const auto [known, isNew] = byEpoch_.try_emplace(&curve);
    std::map<double, const Point*>& points = known->second;
    if (!isNew)
        return points;
    for (const Point& point : curve) {
        if (!std::isnan(point.epoch))
            points.insert_or_assign(points.end(), point.epoch, &point);
    }
    return points;
}

const Point* CountedLog::find(const Curve& curve, Axis counter, double count) {
    if (counter == Axis::Epoch) {
        const auto& points = byEpoch(curve);
        const auto found = points.find(count);
        return found != points.end() ? found->second : nullptr;
    }
    const auto position = wholeNumber(count);
    if (!position || history_.axis != counter)
        return nullptr;
    if (counter == Axis::Step)
        return pointAt(curve, *position);
    return *position >= 0 && *position < std::ssize(curve) ? &curve[static_cast<std::size_t>(*position)] : nullptr;
}

std::vector<double> CountedLog::countsOf(const Curve& curve, Axis counter) {
    std::vector<double> all;
    if (counter == Axis::Epoch) {
        for (const auto& [epoch, point] : byEpoch(curve))
            all.push_back(epoch);
    } else {
        for (const Point& point : curve)
            all.push_back(counter == Axis::Step ? static_cast<double>(point.step) : static_cast<double>(all.size()));
    }
    return all;
}

bool CountedLog::countsAsKeyCurve(const Curve& curve, const Reading& reading) const {
    if (reading.logged == Axis::Epoch || keyCurve_ == nullptr)
        return true;
    if (reading.logged == Axis::Row)
        return curve.size() == keyCurve_->size();
    const auto end = static_cast<double>(curve.back().step);
    const auto keyEnd = static_cast<double>(keyCurve_->back().step);
    if (reading.own == Counter::Step)
        return 2 * end >= keyEnd || curve.size() == 1;
    // Training goes on after the last evaluation, though for less than the time between two.
    const double spacing = keyEnd / static_cast<double>(keyCurve_->size());
    return end <= keyEnd + std::max(1.0, std::ceil(spacing));
}

bool hasHeldOutScore(const History& history) {
    return std::ranges::any_of(history.curves, [](const auto& named) {
        return named.second.size() > 1 && isScoreName(named.first) && isHeldOut(named.first);
    });
}

} // namespace cairn
