/// Asking the HDF5 library for the structure of a file.
#pragma once

#include "core/base/byte_source.h"
#include "core/base/context.h"
#include "core/hdf5/listing.h"

namespace cairn::keras {

/// Any thread may call it, since each call has a worker process to itself. Throws where the library does not load,
/// crashes or is caught in a loop, and for a file that is past a limit.
hdf5::Listing listHdf5(ByteSource& file, std::vector<std::string> rootMarks, const Context& context);

} // namespace cairn::keras
