/// Folders whose own program breaks on anything that it did not put there.
#pragma once

#include <optional>
#include <string>

namespace cairn {

/// Where Cairn keeps a trash or a temporary file for work on a local folder. That is the folder itself, unless it
/// allows no stray entry, and then the nearest above it that does. Nothing where that one is read-only or on another
/// file system.
std::optional<std::string> hostForOwnFiles(const std::string& folder);

/// Whether a local path lies among the snapshots or blobs of Hugging Face's cache, which every user of a model shares.
bool isInHubCache(const std::string& path);
/// Throws `Denied` for such a path.
void requireOutsideHubCache(const std::string& path);

} // namespace cairn
