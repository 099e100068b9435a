/// Copies what front ends show out of the core's documents, comparisons and plans.
#pragma once

#include "core/base/context.h"
#include "core/engine/requests.h"
#include "core/ops/journal/trash.h"
#include "core/ops/tensors/tensor_listing.h"

namespace cairn {

CheckpointDetails plainDetails(const Details& details, const request::ReadDetails& asked);
RawChildren plainChildren(const Document& document, std::span<const std::size_t> route);
TensorRow plainRow(const DocumentPtr& document, const ListedTensor& listed, bool withPython, const Context& context);
ComparisonReport plainComparison(Comparison comparison, const request::Compare& asked);
/// Without the plan's id.
PlannedOutput plainOutput(const OutputPlan& plan);
TrashedChange plainChange(const TrashEntry& entry);
Trash plainTrash(const std::vector<TrashEntry>& entries);

} // namespace cairn
