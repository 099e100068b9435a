/// Writing a zip archive, for the formats that are one.
#pragma once

#include "core/document/blueprint.h"

namespace cairn {

/// Makes the blueprint a zip archive of these members. They are stored, at multiples of 64 bytes, so that they can be
/// mapped into memory.
void addZip(Blueprint& file, std::span<const Record> members);

} // namespace cairn
