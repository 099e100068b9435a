/// Laying out a folder that `from_pretrained` loads.
#pragma once

#include "core/ops/export/export.h"
#include "core/ops/ship/exported_model.h"

namespace cairn {

/// Whether a checkpoint is a folder that has what `from_pretrained` needs besides the weights.
bool isHubModel(const Checkpoint& checkpoint, const Context& context);
/// Adds the weights, the configuration, and the tokenizer and code that go with them.
void addHubFolder(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context);

} // namespace cairn
