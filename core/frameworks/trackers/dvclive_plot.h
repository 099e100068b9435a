/// Reading the table in which DVCLive keeps one metric.
#pragma once

#include "core/frameworks/trackers/loose_values.h"

namespace cairn {

/// Returns the number of the first line that had to be left out, if one was.
std::optional<std::size_t> parseDvcLivePlot(std::string_view name, std::string_view text, LooseValues& values);

} // namespace cairn
