/// Climbing from a path to the top. Repeating `parentPath` does not do, since it never stops once it has met "..".
#pragma once

#include "core/base/context.h"
#include <string>
#include <vector>

namespace cairn {

/// The folders that a path's text names, the nearest first: "a/b" and "a" for "a/b/c", and "/a" and "/" for "/a/b".
std::vector<std::string> leadingFolders(const std::string& path);

/// The folders that really hold a local folder, the nearest first and "/" last. Each keeps the spelling of `folder`
/// unless a link lies between. There are none where `folder` cannot be resolved.
std::vector<std::string> foldersAbove(const std::string& folder, const Context& context);

} // namespace cairn
