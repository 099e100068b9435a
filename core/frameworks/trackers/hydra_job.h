/// Reading the files that Hydra leaves in a job's `.hydra` folder.
#pragma once

#include "core/runs/contents/property.h"

namespace cairn {

/// The overrides of the command line as one label, with secrets masked. Empty where there are none.
std::string parseHydraOverrides(std::string_view text);
/// Fills in each `${key}` that names another of the settings. Resolvers such as `${now:…}` stay as they are.
Properties resolveInterpolations(Properties settings);

} // namespace cairn
