/// Turns any exception into something that a user can read.
#pragma once

#include "core/base/remedy.h"
#include <exception>
#include <string>

namespace cairn {

/// What to tell the user of any exception. A lack of memory or threads is put into words, with the limit that is set.
Note describeFailure(const std::exception& failure);

} // namespace cairn
