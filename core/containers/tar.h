/// Where the files of a tar archive lie, for reading them in place. libarchive only hands out their bytes in order.
#pragma once

#include "core/base/byte_source.h"

#include <vector>

namespace cairn {

struct TarMember {
    std::string path; ///< Without a leading "./".
    std::uint64_t offset = 0;
    std::uint64_t size = 0; ///< May pass the end of a truncated archive.
};

struct TarListing {
    std::vector<TarMember> files; ///< Folders and links are left out.
    bool isTruncated = false;
    bool hasBadHeader = false; ///< One fails its checksum.
};

/// Reads only the headers, in the ustar, GNU and pax forms.
TarListing listTar(ByteSource& source);

} // namespace cairn
