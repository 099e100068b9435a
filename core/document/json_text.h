/// Writing values that were read from JSON as JSON again.
#pragma once

#include "core/document/value.h"

#include <string>

namespace cairn {

/// On one line, and with `NaN` and `Infinity` as Python writes them.
std::string jsonText(Value value);
/// The same with a line for each value, as a file for people to read.
std::string indentedJsonText(Value value);

} // namespace cairn
