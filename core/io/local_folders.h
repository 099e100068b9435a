#pragma once

#include "core/io/posix.h"

/// Places on this machine that Cairn uses for itself.
namespace cairn {

/// Cairn's folder in the user's cache. It is made if need be, for that user alone.
std::string cacheFolder();

/// A private folder below $TMPDIR, which goes with this object.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

} // namespace cairn
