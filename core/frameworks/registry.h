/// The frameworks that Cairn ships with.
#pragma once

#include "core/runs/frameworks.h"

namespace cairn {

const Frameworks& allFrameworks();

} // namespace cairn
