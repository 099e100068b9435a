/// An export that a host makes, and that lands on this machine. Only its result crosses the wire.
#pragma once

#include "core/engine/results.h"

namespace cairn {

/// Where the host is to write, within a temporary folder of its own.
std::string placeInRoom(const std::string& output, const std::string& room, const Context& context);
/// The plan that fetches what the host's plan will write. The user's `output` alone decides where files land: the host
/// can only name files in that folder, or shards beside that file. Throws for any other name.
OutputPlan planFetching(const PlannedOutput& onHost, const std::string& output, const std::string& room,
                        const Context& context);

} // namespace cairn
