/// The time of day, and waiting in a way that can be stopped.
#pragma once

#include "core/base/context.h"

#include <chrono>

namespace cairn {

/// On the scale of files' times.
std::int64_t nowNs();
/// Throws `Cancelled` as soon as the job is stopped.
void pause(std::chrono::milliseconds duration, const Context& context);

} // namespace cairn
