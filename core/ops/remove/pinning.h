/// Pinning checkpoints and runs, and taking the pins off again.
#pragma once

#include "core/base/context.h"

#include <span>
#include <string>
#include <vector>

namespace cairn {

/// A link stands for its target. A second pin replaces the note of the first, unless it has none. Nothing is pinned
/// where a path is no checkpoint or run.
void pin(std::span<const std::string> paths, const std::string& note, const Context& context);
/// Takes off a checkpoint's own pin, or a run's. Returns the paths that had one, and throws where a pin on a folder
/// above still holds.
std::vector<std::string> unpin(std::span<const std::string> paths, const Context& context);

} // namespace cairn
