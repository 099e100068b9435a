/// Dropping the optimizer state of a checkpoint, in place of removing it.
#pragma once

#include "core/base/context.h"
#include "core/ops/journal/transaction.h"
#include "core/runs/frameworks.h"

namespace cairn {

/// How one checkpoint loses its optimizer state and nothing else.
struct Slimming {
    std::vector<Change> changes;
    std::uint64_t newBytes = 0; ///< Of the files that are rewritten.
    std::string refusal;        ///< Why there are no changes.
};

/// Reads no tensor.
Slimming planSlimming(const Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context);

} // namespace cairn
