#include "core/storage/rclone/links.h"

#include "core/base/error.h"
#include "core/storage/path.h"

namespace cairn::rclone {
namespace {

/// A link that cannot be followed is listed as a file, with the length of its text for a size.
constexpr std::uint64_t longestLinkText = 4096;

bool leadsNowhere(const RemoteAddress& link, const FileInfo& listed) try {
    return listed.type == FileType::Regular && listed.size <= longestLinkText && !describeFile(link);
} catch (const Error& error) {
    if (error.code() != ErrorCode::Denied)
        throw;
    return true;
}

} // namespace

LinkedListing listWithLinks(const RemoteAddress& folder, int depth) {
    if (!showsLinks(folder))
        return {list(folder, depth), {}};
    const Listing followed = list(folder, depth);
    const Listing real = list(folder, depth, true);
    LinkedListing found;
    for (const auto& [path, info] : followed) {
        const std::size_t slash = path.rfind('/');
        if (real.contains(path)) {
            found.entries.emplace(path, info);
        } else if (slash == std::string::npos || real.contains(path.substr(0, slash))) {
            const RemoteAddress link(joinPath(folder.canonical(), path));
            const bool isDangling = leadsNowhere(link, info);
            found.entries.emplace(path, isDangling ? FileInfo() : info);
            found.links.insert(path);
        }
    }
    return found;
}

} // namespace cairn::rclone
