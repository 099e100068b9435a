/// Exporting weights into a copy of an existing graph.
#pragma once

#include "core/ops/export/export.h"

namespace cairn {

/// Plans a copy of a MindIR, ONNX or TorchScript file, and of its external data, in which only the weights differ.
void addGraphFiles(const WeightList& weights, const ExportOptions& options, OutputPlan& plan, const Context& context);

} // namespace cairn
