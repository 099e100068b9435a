#include "core/ops/prune/links.h"

#include "core/runs/scan/folder.h"
#include "core/storage/file_system.h"
#include "core/storage/path.h"

#include <filesystem>

namespace cairn {

std::string relocatedTarget(const std::string& link, const std::string& root, const Context& context) {
    const std::string text = linkTarget(link).value_or("");
    const std::string top = joinPath(canonicalPath(root, context), "");
    const std::string self = absolutePath(link, context);
    for (std::size_t slash = text.starts_with('/') ? 0 : std::string::npos; slash < text.size();
         slash = text.find('/', slash + 1)) {
        const std::string end = text.substr(slash + 1);
        for (std::string base = parentPath(self); staysInside(end) && joinPath(base, "").starts_with(top);
             base = parentPath(base)) {
            if (std::string path = joinPath(base, end);
                path != self && fileInfo(path, context).type != FileType::Missing)
                return path;
            if (base == "/")
                break;
        }
    }
    return {};
}

std::vector<std::string> hopsOf(const std::string& link, const std::string& root, const Context& context) {
    constexpr int longestChain = 40;
    std::vector<std::string> hops{canonicalPath(link, context), relocatedTarget(link, root, context)};
    std::string path = absolutePath(link, context);
    for (int hop = 0; hop < longestChain; ++hop) {
        const auto text = linkTarget(path);
        if (!text)
            break;
        const std::filesystem::path next = std::filesystem::path(parentPath(path)) / *text;
        hops.push_back(next.lexically_normal().string());
        hops.push_back(path = absolutePath(next.string(), context));
    }
    return hops;
}

} // namespace cairn
