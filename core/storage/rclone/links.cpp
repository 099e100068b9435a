#include "core/storage/rclone/links.h"

#include "core/base/error.h"
#include "core/storage/path.h"

namespace cairn::rclone {
namespace {

/// A link that cannot be followed is listed as a file, with the length of its text for a size.
constexpr std::uint64_t longestLinkText = 4096;

bool leadsNowhere(Client& client, const RemoteAddress& link, const FileInfo& listed, const Context& context) try {
    return listed.type == FileType::Regular && listed.size <= longestLinkText && !client.describeFile(link, context);
} catch (const Error& error) {
    if (error.code() != ErrorCode::Denied)
        throw;
    return true;
}

} // namespace

LinkedListing listWithLinks(Client& client, const RemoteAddress& folder, int depth, const Context& context) {
    if (!client.showsLinks(folder, context))
        return {client.list(folder, depth, context), {}};
    const Listing followed = client.list(folder, depth, context);
    const Listing real = client.list(folder, depth, context, true);
    LinkedListing found;
    for (const auto& [path, info] : followed) {
        const std::size_t slash = path.rfind('/');
        if (real.contains(path)) {
            found.entries.emplace(path, info);
        } else if (slash == std::string::npos || real.contains(path.substr(0, slash))) {
            const RemoteAddress link(joinPath(folder.canonical(), path));
            const bool isDangling = leadsNowhere(client, link, info, context);
            found.entries.emplace(path, isDangling ? FileInfo() : info);
            found.links.insert(path);
        }
    }
    return found;
}

} // namespace cairn::rclone
