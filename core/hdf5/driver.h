/// A file driver through which the library reads whatever bytes Cairn can reach.
#pragma once

#include "core/hdf5/api.h"

#include <hdf5.h>

namespace cairn::hdf5 {

struct DrivenFile {
    const Host& host;
    std::uint64_t bytes;
    std::uint64_t statedBytes = 0; ///< Known once the file is open.
};

/// Gives the file's identifier, which is negative on failure. `file` must outlive it. A truncated file opens, and only
/// the reads that pass its end fail.
hid_t openDriven(DrivenFile& file);

} // namespace cairn::hdf5
