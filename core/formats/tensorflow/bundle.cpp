#include "core/formats/format.h"

namespace cairn {

extern constexpr Format bundleFormat{.name = "tensorflow"};

} // namespace cairn
