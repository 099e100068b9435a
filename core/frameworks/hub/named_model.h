/// Finding a model by the name that `from_pretrained` was given. Nothing is ever downloaded.
#pragma once

#include "core/base/context.h"

#include <string>

namespace cairn {

/// A folder on this machine or a snapshot in Hugging Face's cache, or "". `revision` may be empty. A name that is
/// plainly a relative path is also tried from `namedIn` and the folders above it. Throws where that and the
/// working folder give different models.
std::string findNamedModel(const std::string& name, const std::string& revision, const std::string& namedIn,
                           const Context& context);

} // namespace cairn
