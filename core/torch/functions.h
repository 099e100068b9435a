/// The members of `Api` that are defined outside the file that assembles it.
#pragma once

#include "core/torch/api.h"

namespace cairn::torchlib {

std::vector<ScriptOutput> runScript(const std::string& path, std::span<const ScriptInput> inputs);

} // namespace cairn::torchlib
