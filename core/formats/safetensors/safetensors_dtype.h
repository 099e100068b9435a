/// The names that a safetensors header gives to dtypes.
#pragma once

#include "core/document/dtype.h"

namespace cairn {

/// Throws on a name that is unknown.
DType safetensorsDType(std::string_view name);
/// Empty for a type that safetensors lacks.
std::string_view safetensorsNameOf(DType dtype);

} // namespace cairn
