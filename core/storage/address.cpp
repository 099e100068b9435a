#include "core/storage/address.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/rclone/remote_address.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

namespace cairn {
namespace {

std::mutex namesMutex;
std::set<std::string, std::less<>> acceptedNames;

bool existsHere(std::string_view path) {
    struct stat status {};
    return ::lstat(std::string(path.substr(0, path.find('/'))).c_str(), &status) == 0;
}

} // namespace

bool looksRemote(std::string_view path) {
    return isUrl(path) || (isMadeOf(remoteNameOf(path), "_-.+@ ") && !existsHere(path));
}

bool holdsPassword(std::string_view path) {
    if (!contains(path, "://"))
        return false;
    // A secret key can have slashes in it.
    path.remove_prefix(path.find("://") + 3);
    const std::size_t colon = path.find(':');
    const std::string_view afterColon = colon < path.find('/') ? path.substr(colon + 1) : std::string_view();
    return contains(afterColon, "@") && !parseInteger(afterColon.substr(0, afterColon.find('/')));
}

bool isMadeOf(std::string_view name, std::string_view marks) {
    return !name.empty() && !name.starts_with('-') && std::ranges::all_of(name, [&](char c) {
        return isLetter(c) || isDigit(c) || contains(marks, {&c, 1});
    });
}

std::string_view hostRootOf(std::string_view path) {
    return path.starts_with("ssh://") ? path.substr(0, remoteRootLength(path)) : std::string_view();
}

std::string pathBelowRoot(const std::string& path) {
    if (const std::string_view root = hostRootOf(path); !root.empty())
        return std::filesystem::path(path.substr(root.size())).lexically_normal().relative_path();
    return rclone::RemoteAddress(path).inside;
}

std::string_view remoteNameOf(std::string_view path) {
    const std::string_view first = path.substr(0, path.find('/'));
    const std::size_t colon = first.find(':');
    return colon != std::string_view::npos ? first.substr(0, colon) : std::string_view();
}

bool isInBucket(std::string_view path) {
    return path.starts_with("s3://") || path.starts_with("gs://") || path.starts_with("az://");
}

bool isUrl(std::string_view path) {
    return isInBucket(path) || path.starts_with("sftp://") || path.starts_with("ssh://");
}

std::string_view authorityOf(std::string_view url) {
    url.remove_prefix(url.find("://") + 3);
    return url.substr(0, url.find('/'));
}

void acceptRemoteName(std::string_view name) {
    const std::lock_guard lock(namesMutex);
    acceptedNames.emplace(name);
}

std::size_t remoteRootLength(std::string_view path) {
    const std::string_view name = remoteNameOf(path);
    if (name.empty())
        return 0;
    if (isUrl(path))
        return name.size() + 3 + authorityOf(path).size();
    const std::lock_guard lock(namesMutex);
    return acceptedNames.contains(name) && !existsHere(path) ? name.size() + 1 : 0;
}

void requireLocal(std::string_view path) {
    if (remoteRootLength(path) > 0)
        throw Error(ErrorCode::Usage, "this works only on a folder of this machine, not on a remote",
                    std::string(path));
}

} // namespace cairn
