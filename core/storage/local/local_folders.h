/// Places on this machine that Cairn uses for itself.
#pragma once

#include "core/storage/local/work_path.h"

namespace cairn {

/// Where Cairn's folder in the user's cache is or would be. Empty where the user has no home.
std::string cachePath();
/// The same, made if need be for that user alone. Throws where there can be none.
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
