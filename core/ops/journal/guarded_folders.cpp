#include "core/ops/journal/guarded_folders.h"

#include "core/frameworks/registry.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

const SharedCache* findSharedCache(const std::string& path, const Context& context) {
    // Programs share such a cache by linking into it.
    if (!capabilitiesOf(path, context).showsLinks)
        return nullptr;
    const std::vector<std::string> folders =
        leadingFolders(joinPath(canonicalPath(parentPath(path), context), fileName(path)));
    for (const Framework& framework : allFrameworks().all()) {
        const auto& cache = framework.sharedCache;
        const auto isItsFolder = [&](const std::string& folder) { return cache->isItsFolder(folder, context); };
        if (cache && std::ranges::any_of(folders, isItsFolder))
            return &*cache;
    }
    return nullptr;
}

} // namespace

std::string_view trainerGuarding(const std::string& folder, const Context& context) {
    for (const Framework& framework : allFrameworks().all()) {
        if (framework.allowsNoStrayEntry != nullptr && framework.allowsNoStrayEntry(folder, context))
            return framework.name;
    }
    return {};
}

std::optional<std::string> hostForOwnFiles(const std::string& folder, const Context& context) {
    if (trainerGuarding(folder, context).empty())
        return folder;
    for (const std::string& above : foldersAbove(folder, context)) {
        if (fileInfo(above, context).id.device != fileInfo(folder, context).id.device || !isWritable(above))
            break;
        if (trainerGuarding(above, context).empty())
            return above;
    }
    return std::nullopt;
}

std::string_view sharedCacheHolding(const std::string& path, const Context& context) {
    const SharedCache* cache = findSharedCache(path, context);
    return cache != nullptr ? cache->name : "";
}

void requireOutsideSharedCache(const std::string& path, const Context& context) {
    if (const SharedCache* cache = findSharedCache(path, context))
        throw Error(ErrorCode::Denied, fmt::format("it lies in {}, {}", cache->name, cache->whyUntouchable), path,
                    {Remedy::ResaveAsCopy});
}

} // namespace cairn
