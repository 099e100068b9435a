/// Telling the values that a loop writes for "not evaluated" from scores.
#pragma once

#include "core/runs/logs/history.h"

namespace cairn {

/// The 0, -1 or NaN that stands in a score's curve for each epoch without an evaluation.
class Placeholders {
public:
    Placeholders(std::string_view name, const Curve& curve);

    bool includes(const Point& point) const;

private:
    std::vector<double> values_;
};

void dropPlaceholders(History& history);

} // namespace cairn
