#pragma once

#include "core/base/task.h"

#include <chrono>

namespace cairn {

/// On the scale of files' times.
std::int64_t nowNs();
/// Throws `Cancelled` as soon as the task is stopped.
void pause(std::chrono::milliseconds duration, const Task& task);

} // namespace cairn
