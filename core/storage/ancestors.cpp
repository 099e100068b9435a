#include "core/storage/ancestors.h"

#include "core/storage/file_system.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {

std::vector<std::string> leadingFolders(const std::string& path) {
    std::vector<std::string> folders;
    const std::size_t end = path.find_last_not_of('/');
    for (std::size_t i = 0; end != std::string::npos && i < end; ++i) {
        const bool endsName = path[i] == '/' && (i == 0 || path[i - 1] != '/');
        if (endsName)
            folders.push_back(i == 0 ? "/" : path.substr(0, i));
    }
    std::ranges::reverse(folders);
    return folders;
}

std::vector<std::string> foldersAbove(const std::string& folder, const Context& context) {
    const std::string real = canonicalPath(folder, context);
    if (!real.starts_with('/') || fileInfo(real, context).type != FileType::Folder)
        return {};
    std::vector<std::string> folders;
    std::string spelled = folder;
    for (const std::string& above : leadingFolders(real)) {
        spelled = parentPath(spelled);
        if (canonicalPath(spelled, context) != above)
            spelled = above;
        folders.push_back(spelled);
    }
    return folders;
}

} // namespace cairn
