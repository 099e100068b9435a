/// Saying which of a checkpoint's weights an export takes, and why.
#pragma once

#include "core/ops/export/output_plan.h"
#include "core/runs/contents/models.h"

namespace cairn {

/// Gives the plan its first line. `key` is the dotted path of the dict in which the weights lie, or "".
void explainChoice(const Checkpoint& checkpoint, const Contents& contents, std::span<const StoredModel> taken,
                   const std::string& section, const std::string& key, OutputPlan& plan);
/// Whether a file's weights are, or have among them, an average that its trainer ships.
bool shipsAverage(const Part& part);

} // namespace cairn
