/// NeMo's `.nemo` files: a tar, plain or gzipped, of a configuration and PyTorch weights.
#pragma once

#include "core/formats/format.h"

namespace cairn {

extern const Format nemoArchiveFormat;

/// The root of such a document has the weights under this key. Where ranks divide the model, it has each rank's
/// slices under the name of that rank's folder instead.
constexpr std::string_view nemoWeightsKey = "state_dict";
/// The bytes of the configuration, which are in memory.
constexpr std::string_view nemoConfigurationKey = "model_config";

} // namespace cairn
