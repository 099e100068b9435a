/// What goes with the weights when a model's folder is written anew.
#pragma once

#include "core/ops/export/output_plan.h"
#include "core/runs/checkpoint.h"

namespace cairn {

/// Every file in and below a folder checkpoint that belongs to its model. The plan gets a line for each of the rest:
/// other checkpoints, training logs and links to folders. `output` is never among them.
std::vector<CheckpointFile> filesOfModel(const Checkpoint& checkpoint, const std::string& output, OutputPlan& plan,
                                         const Context& context);

/// The text of a `config.json`, with every floating-point dtype that it states replaced.
std::string withDType(const std::string& configuration, DType dtype);
/// The text of a shard index, with its `total_size` replaced.
std::string withTotalSize(const std::string& index, std::uint64_t bytes);

} // namespace cairn
