#pragma once

#include "core/ops/export/output_plan.h"

namespace cairn {

/// A line for each row of the last dimension, and for each element of a vector, in the fewest digits that read back
/// exactly. Its size is an estimate.
OutputFile csvFile(const std::string& path, const Tensor& tensor);

} // namespace cairn
