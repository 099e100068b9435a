#pragma once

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
    /// New values for tensors, by their names from the file's root.
    std::map<std::string, const Tensor*> replacements;
};

/// The same checkpoint, changed only as asked. Throws where a rewrite would lose anything else.
OutputPlan planResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Context& context = {},
                      OutputPlan plan = {});

} // namespace cairn
