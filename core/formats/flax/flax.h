/// The msgpack files of `flax.serialization`.
#pragma once

#include "core/formats/format.h"

namespace cairn {

extern const Format flaxFormat;

} // namespace cairn
