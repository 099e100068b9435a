/// Writing an archive's entries to disk, and nothing outside their folder.
#pragma once

#include "core/base/context.h"
#include "core/storage/file_system.h"

namespace cairn {

struct Extracted {
    std::size_t files = 0;
    std::uint64_t bytes = 0;
    std::vector<std::string> warnings; ///< Of what was left out.
};

/// Writes an archive's entries into an empty folder, with their times, and nothing outside it. Refuses one that does
/// not fit in `room` bytes. With no folder, it only reads.
Extracted extract(const SourcePtr& archive, const std::string& folder, std::uint64_t room, const Context& context);

} // namespace cairn
