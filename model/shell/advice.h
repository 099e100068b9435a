/// The core's remedies in the words of the window.
#pragma once

#include "core/base/remedy.h"

#include <exception>

namespace cairn {

/// The text, and then what to choose or tick.
std::string worded(const Note& note);
std::string worded(const std::exception& failure);

} // namespace cairn
