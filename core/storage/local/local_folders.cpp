#include "core/storage/local/local_folders.h"

#include "core/base/error.h"
#include "core/storage/local/process.h"
#include "core/storage/path.h"

#include <sys/stat.h>

namespace cairn {
namespace {

std::string systemTemporaryFolder() {
    const std::string chosen = environmentValue("TMPDIR");
    return chosen.empty() ? "/tmp" : canonicalPath(chosen, localOnly);
}

} // namespace

std::string cachePath() {
    std::string base = environmentValue("XDG_CACHE_HOME");
    if (!base.starts_with('/'))
        base = joinPath(environmentValue("HOME"), ".cache");
    return base.starts_with('/') ? joinPath(base, "cairn") : "";
}

std::string cacheFolder() {
    std::string folder = cachePath();
    if (folder.empty())
        throw Error(ErrorCode::NotFound, "there is no cache folder, since HOME is unset");
    for (const std::string& path : {parentPath(folder), folder}) {
        if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
            throwSystemError(path);
    }
    return folder;
}

TemporaryFolder::TemporaryFolder() : work_(systemTemporaryFolder()) {
    if (::mkdir(path().c_str(), 0700) != 0)
        throwSystemError(parentPath(path()));
}

} // namespace cairn
