/// The engine of the two programs. It has each call answered on the machine where its files are.
#pragma once

#include "core/engine/engine.h"
#include "core/hosts/launch.h"

namespace cairn {

std::unique_ptr<Engine> makeRoutingEngine(HostOptions options);

} // namespace cairn
