/// TensorBoard logs of trainers that start a new file, or a new folder, each time that they are launched.
#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"

#include <span>

namespace cairn {

/// The paths of the folders in a folder, in natural order. None where it cannot be listed.
std::vector<std::string> subfoldersOf(const std::string& folder, const Context& context);
/// The same for its event files.
std::vector<std::string> eventFilesIn(const std::string& folder, const Context& context);
/// When its writer opened an event file, in Unix seconds, as its name says.
std::optional<std::int64_t> startOfEventFile(std::string_view path);
/// Reads event files, oldest first, as one log. A failure becomes a warning.
History readLaunches(std::span<const std::string> eventPaths, const Context& context);

} // namespace cairn
