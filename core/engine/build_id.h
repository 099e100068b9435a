/// Which build of the core this is.
#pragma once

#include <string_view>

namespace cairn {

/// The version and a hash of the core's sources, such as "0.1.0-4f2a9c01d7be". The build generates it.
std::string_view buildId();

} // namespace cairn
