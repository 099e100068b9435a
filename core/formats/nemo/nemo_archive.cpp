#include "core/formats/format.h"

namespace cairn {

extern constexpr Format nemoArchiveFormat{.name = "nemo"};

} // namespace cairn
