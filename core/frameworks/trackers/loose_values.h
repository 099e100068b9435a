/// Putting back into rows the values of a store that keeps each metric apart.
#pragma once

#include "core/frameworks/trackers/tracked_rows.h"

namespace cairn {

class LooseValues {
public:
    /// Values that were logged later have a greater one.
    using Moment = std::pair<std::int64_t, std::int64_t>;

    /// Passes over the measurements of the machine. Throws past the limit on values.
    void add(std::string_view name, std::int64_t step, double value, Moment moment);
    /// The same for a value with a date, in milliseconds since 1970.
    void addDated(std::string_view name, std::int64_t step, double value, std::int64_t milliseconds);
    /// Leaves out a metric that was logged without a step, and so at step 0, after the training had moved on.
    History history(OwnStep meaning);

private:
    struct Metric {
        std::size_t count = 0;
        bool hasSteps = false;
        bool isLate = false;
    };
    using Metrics = std::map<std::string, Metric, std::less<>>;
    struct Logged {
        Moment moment;
        std::int64_t step;
        double value;
        Metrics::iterator metric;
    };

    Metrics metrics_;
    std::vector<Logged> values_;
    bool areDated_ = false;
};

} // namespace cairn
