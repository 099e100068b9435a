/// Paths are byte strings that keep the user's spelling. Nothing here touches the disk.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

std::string joinPath(std::string_view folder, std::string_view name);
/// Ignores trailing slashes.
std::string_view fileName(std::string_view path);
/// The name without its last suffix.
std::string_view fileStem(std::string_view path);
/// Lower case, with its dot; empty where there is none.
std::string fileSuffix(std::string_view path);
/// Also climbs out of "." and "..".
std::string parentPath(std::string_view path);
/// `path` below `folder`, or its name where it is the folder or lies elsewhere.
std::string_view relativePath(std::string_view path, std::string_view folder);
/// Whether the path is the folder or lies below it, as both are spelled.
bool isAtOrBelow(std::string_view path, std::string_view folder);
/// A path recorded on any system, with forward slashes.
std::string portablePath(std::string_view recorded);
/// Whether a recorded relative path stays inside the folder that it is resolved in.
bool staysInside(std::string_view relative);

} // namespace cairn
