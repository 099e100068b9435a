/// Finding a dataset's type and shape, and where its values lie.
#pragma once

#include "core/hdf5/api.h"

#include <hdf5.h>

namespace cairn::hdf5 {

/// Throws `Damage` or `PastLimit`.
Dataset describeDataset(hid_t dataset, const Host& host);

} // namespace cairn::hdf5
