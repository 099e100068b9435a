/// What `libcairn_hdf5` offers. Only the worker loads it, so a start of Cairn costs nothing more.
#pragma once

#include "core/hdf5/listing.h"

#include <span>

namespace cairn::hdf5 {

/// The library's only way to the file.
struct Host {
    /// Fills all of `out` from a range that lies within the file, or does not return.
    void (*read)(std::uint64_t offset, std::span<char> out);
    /// Says that the library is not caught in a loop.
    void (*noteProgress)();
};

} // namespace cairn::hdf5

/// The library is not thread-safe, so a process makes one such call at a time.
extern "C" [[gnu::visibility("default")]] void
cairnListHdf5(const cairn::hdf5::Request& request, const cairn::hdf5::Host& host, cairn::hdf5::Listing& listing);
