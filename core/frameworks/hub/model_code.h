/// Finding the Python that a model needs to load. None of it is ever run.
#pragma once

#include "core/base/context.h"

#include <string>
#include <vector>

namespace cairn {

/// The Python files, relative to its folder, that a file of settings names or that one of code imports. They need not
/// exist.
std::vector<std::string> codeNamedBy(const std::string& path, const Context& context);

} // namespace cairn
