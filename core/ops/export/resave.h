/// Writing a checkpoint again, smaller, safer or repaired.
#pragma once

#include "core/base/context.h"
#include "core/ops/export/output_plan.h"
#include "core/runs/checkpoint.h"

namespace cairn {

struct ResaveOptions {
    /// A folder, for a checkpoint that is one. Empty to replace the checkpoint through the journal.
    std::string output;
    bool weightsOnly = false;
    std::optional<DType> dtype;
    bool compacts = false;
    bool makesSafe = false;
    bool movesToCpu = false;
    std::optional<double> sparsity;
    bool perLayer = false;
    bool salvages = false;
};

/// The same checkpoint, changed only as asked. Throws where a rewrite would lose anything else.
OutputPlan planResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Context& context);

/// New values for tensors, by their names from the file's root.
using Replacements = std::map<std::string, const Tensor*>;
/// Adds a resave to a plan that has begun, and that keeps the replacements alive.
void addResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Replacements& replacements,
               OutputPlan& plan, const Context& context);

} // namespace cairn
