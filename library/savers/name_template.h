/// Fills in the names of checkpoints, as Python would.
#pragma once

#include "cairn/options.h"

#include <variant>

namespace cairn {

using PythonNumber = std::variant<std::int64_t, double>;

/// Python's `format(number, spec)`. A whole float also takes the integer types. Throws for a spec that Python refuses.
std::string formatAsPython(PythonNumber number, std::string_view spec);

/// Lightning's checkpoint names: "{val_loss:.2f}" gives "val_loss=0.12", and a metric that is missing counts as 0.
std::string fillTemplate(std::string_view pattern, train::Position position, const train::Metrics& metrics);

} // namespace cairn
