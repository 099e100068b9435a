#include "core/formats/format.h"

namespace cairn {

extern constexpr Format orbaxFormat{.name = "orbax"};

} // namespace cairn
