/// Making a pickled checkpoint safe to load.
#pragma once

#include "core/document/document.h"

#include <set>

namespace cairn {

/// Turns all that `torch.load(weights_only=True)` would refuse into dicts, lists, numbers, text and tensors. A Module
/// becomes its state dict. Returns the classes that are gone.
std::set<std::string> makePlainData(Document& document, const Context& context);

} // namespace cairn
