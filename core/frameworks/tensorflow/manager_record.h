/// Reading the `checkpoint` files of a run, and keeping them true.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

/// Whether the row is an `.index` with its shards, whether or not it could be read.
bool isBundle(const Checkpoint& row);
/// Mentions what each `checkpoint` file calls the latest. One that cannot be read keeps all that it may name.
void readStateFiles(Run& run, const Context& context);
/// Gives the framework the hooks for prunes and repairs.
void keepStateFiles(Framework& framework);

} // namespace cairn
