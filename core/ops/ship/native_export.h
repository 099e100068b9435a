/// Writing a model as the file that its own trainer opens for inference.
#pragma once

#include "core/ops/export/export.h"
#include "core/ops/ship/exported_model.h"

namespace cairn {

/// The source with one set of weights, and without its training state.
void addNativeFile(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context);
/// The source with the model's values in the place of its own, and without its optimizer.
void addWholeCheckpoint(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan,
                        const Context& context);

} // namespace cairn
