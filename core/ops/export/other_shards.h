/// Finding the files of an older model that an export would be confused with.
#pragma once

#include "core/base/context.h"
#include <string>
#include <vector>

namespace cairn {

/// The files that hold a model of the same name as one of these outputs, cut differently: for "model.safetensors", that
/// file, its index and "model-00001-of-00003.safetensors". None is among the outputs. An index comes before its shards.
std::vector<std::string> otherShardsOf(const std::vector<std::string>& outputs, const Context& context);

} // namespace cairn
