/// Averaging the weights of several checkpoints.
#pragma once

#include "core/base/context.h"
#include "core/ops/export/export.h"
#include "core/runs/run.h"

namespace cairn {

/// The mean of the checkpoints' weights, written as an export is. Where the output ends in `.ckpt` and the inputs are
/// PyTorch's, it is the newest of them with those weights and no optimizer, which `load_from_checkpoint` opens.
/// Adapters that are merged give their base plus the mean of their updates.
OutputPlan planAverage(std::span<const Checkpoint* const> checkpoints, const ExportOptions& asked,
                       const Context& context);

/// The best of one model that prove sound when read in full, each save counted once. Throws where there are too few,
/// or several runs, whose weights would not belong together.
std::vector<const Checkpoint*> bestSound(std::span<const RunPtr> runs, std::size_t count, const Context& context);

} // namespace cairn
