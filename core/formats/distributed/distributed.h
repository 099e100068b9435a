/// The folders that `torch.distributed.checkpoint` writes.
#pragma once

#include "core/formats/format.h"

namespace cairn {

extern const Format distributedFormat;

} // namespace cairn
