#include "core/io/local_folders.h"

#include "core/io/error.h"
#include "core/io/file_changes.h"
#include "core/io/path.h"
#include "core/io/process.h"

#include <sys/stat.h>

#include <cstdlib>

namespace cairn {

std::string cacheFolder() {
    std::string base = environmentValue("XDG_CACHE_HOME");
    if (!base.starts_with('/'))
        base = joinPath(environmentValue("HOME"), ".cache");
    if (!base.starts_with('/'))
        throw Error(ErrorCode::NotFound, "there is no cache folder, since HOME is unset");
    std::string folder = joinPath(base, "cairn");
    for (const std::string& path : {base, folder}) {
        if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
            throwSystemError(path);
    }
    return folder;
}

TemporaryFolder::TemporaryFolder() {
    const std::string base = environmentValue("TMPDIR");
    path_ = joinPath(base.empty() ? "/tmp" : canonicalPath(base), ".cairn-XXXXXX");
    if (::mkdtemp(path_.data()) == nullptr)
        throwSystemError(parentPath(path_));
}

TemporaryFolder::~TemporaryFolder() {
    discardTree(path_);
}

} // namespace cairn
