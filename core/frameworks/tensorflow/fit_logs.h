/// The logs of Keras's `fit`, and which of their epochs each checkpoint ends.
#pragma once

#include "core/runs/matching/found_log.h"
#include "core/runs/run.h"

namespace cairn {

/// Finds the logs of the CSVLogger and TensorBoard callbacks, and adds them to `records`. Where the stored steps show
/// how the names count, the logs get that as their rule, and a file without an epoch in its name gets one too.
void addFitLogs(Run& run, std::vector<FoundLog>& records, const Context& context);

} // namespace cairn
