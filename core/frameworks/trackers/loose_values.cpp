#include "core/frameworks/trackers/loose_values.h"

#include <algorithm>

namespace cairn {

void LooseValues::add(std::string_view name, std::int64_t step, double value, Moment moment) {
    if (name.starts_with("system/"))
        return;
    TrackedRows::requireRoomAfter(values_.size());
    auto metric = metrics_.find(name);
    if (metric == metrics_.end())
        metric = metrics_.emplace(name, Metric()).first;
    ++metric->second.count;
    metric->second.hasSteps = metric->second.hasSteps || step != 0;
    values_.push_back({moment, step, value, metric});
}

void LooseValues::addDated(std::string_view name, std::int64_t step, double value, std::int64_t milliseconds) {
    areDated_ = true;
    add(name, step, value, {milliseconds, step});
}

History LooseValues::history(OwnStep meaning) {
    std::ranges::stable_sort(values_, {}, &Logged::moment);
    bool hasMovedOn = false;
    for (const Logged& logged : values_) {
        Metric& metric = logged.metric->second;
        metric.isLate = metric.isLate || (hasMovedOn && !metric.hasSteps);
        hasMovedOn = hasMovedOn || logged.step != 0;
    }
    TrackedRows rows(meaning);
    for (const Logged& logged : values_) {
        if (logged.metric->second.isLate)
            continue;
        rows.addAt(logged.step, logged.metric->first, logged.value);
        if (areDated_)
            rows.dateRow(static_cast<double>(logged.moment.first) / 1000);
    }
    History history = rows.history();
    // One such value is a final result, and no curve is lost with it.
    for (const auto& [name, metric] : metrics_) {
        if (metric.isLate && metric.count > 1 && history.warnings.empty())
            history.warnings.push_back(name + " was logged without steps, unlike the other metrics, and is left out");
    }
    return history;
}

} // namespace cairn
