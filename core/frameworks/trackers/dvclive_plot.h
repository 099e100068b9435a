/// Reading the table in which DVCLive keeps one metric.
#pragma once

#include "core/frameworks/trackers/loose_values.h"

namespace cairn {

/// `name` is the metric's whole name, of which the table has only the last part. Returns what had to be left out.
std::vector<std::string> parseDvcLivePlot(std::string_view name, std::string_view text, LooseValues& values);

} // namespace cairn
