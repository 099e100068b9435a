/// The host's end of a connection.
#pragma once

#include "core/engine/engine.h"

namespace cairn {

/// Answers calls on the standard streams until they end. Work that is under way is then stopped, and put back.
void serve(Engine& engine, const Context& context);

} // namespace cairn
