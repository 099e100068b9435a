/// Folders whose own program breaks on anything that it did not put there.
#pragma once

#include "core/base/context.h"

#include <optional>
#include <string>

namespace cairn {

/// The name of the framework that allows no stray entry in a local folder, or "".
std::string_view trainerGuarding(const std::string& folder, const Context& context);
/// Where Cairn keeps a trash or a temporary file for work on a local folder. That is the folder itself, unless it
/// allows no stray entry, and then the nearest above it that does. Nothing where that one is read-only or on another
/// file system.
std::optional<std::string> hostForOwnFiles(const std::string& folder, const Context& context);

/// The name of the cache of downloads that a local path lies in, which every user of a model shares; or "".
std::string_view sharedCacheHolding(const std::string& path, const Context& context);
/// Throws `Denied` for such a path.
void requireOutsideSharedCache(const std::string& path, const Context& context);

} // namespace cairn
