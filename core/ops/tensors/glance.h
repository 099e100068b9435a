/// The statistics and a small histogram that a table's row shows of a tensor.
#pragma once

#include "core/analysis/histogram.h"

namespace cairn {

struct Glance {
    StatisticsResult result;
    Histogram histogram; ///< Over four deviations around the mean. Its end bins also take what lies beyond.
};

/// A tensor that cannot be read gives a problem, and never throws an `Error`.
Glance glanceAt(const Tensor& tensor, const Context& context);
/// The same for a file that holds one tensor.
Glance glanceAtDump(const std::string& path, const Context& context);

} // namespace cairn
