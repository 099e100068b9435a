/// Which paths a symbolic link depends on.
#pragma once

#include "core/base/context.h"
#include <string>
#include <vector>

namespace cairn {

/// What an absolute link stood for before its folder was moved or copied to `root`: the longest end of its text that
/// names something beside or above the link. Absolute, or "" where there is nothing.
std::string relocatedTarget(const std::string& link, const std::string& root, const Context& context);

/// Every absolute path that a link needs: each link on its way, where it ends, and its relocated target.
std::vector<std::string> hopsOf(const std::string& link, const std::string& root, const Context& context);

} // namespace cairn
