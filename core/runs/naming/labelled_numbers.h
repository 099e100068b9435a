/// Pairing the numbers in a name with the words that label them.
#pragma once

#include "core/runs/naming/name_fields.h"

namespace cairn {

/// Every number in a name without its suffix, each with the role that the words beside it give. No label reaches
/// across a "|".
std::vector<NamedNumber> findLabelledNumbers(std::string_view stem);

} // namespace cairn
