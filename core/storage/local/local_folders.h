/// Places on this machine that Cairn uses for itself.
#pragma once

#include "core/storage/local/work_path.h"

namespace cairn {

/// Cairn's folder in the user's cache. It is made if need be, for that user alone.
std::string cacheFolder();

/// A private folder below $TMPDIR, which goes with this object.
class TemporaryFolder {
public:
    TemporaryFolder();

    const std::string& path() const { return work_.path(); }

private:
    WorkPath work_;
};

} // namespace cairn
