/// Reading the chunks of a zarr array as one row-major tensor, in flat memory.
#pragma once

#include "core/formats/orbax/stored_value.h"
#include "core/formats/orbax/zarr_layout.h"

namespace cairn {

/// `blocks` are in the grid's row-major order, and live in the arena. Where one is absent or cut short, and does not
/// stand for zeros, none of the tensor's bytes count as available.
const Tensor* makeZarrTensor(Arena& arena, const ZarrLayout& layout, std::span<const StoredValue> blocks);

} // namespace cairn
