/// The disks of this machine, and whatever is mounted on it.
#pragma once

#include "core/storage/file_system.h"

namespace cairn {

/// It has no state, so every job can share it.
FileSystem& localFileSystem();

} // namespace cairn
