#include "core/storage/path.h"

#include "core/base/text.h"
#include "core/storage/address.h"

#include <algorithm>
#include <cstring>

namespace cairn {
namespace {

std::string_view withoutTrailingSlashes(std::string_view path) {
    while (path.size() > 1 && path.ends_with('/'))
        path.remove_suffix(1);
    return path;
}

std::string localParent(std::string_view path) {
    path = withoutTrailingSlashes(path);
    if (path == ".")
        return "..";
    if (fileName(path) == "." || fileName(path) == "..")
        return joinPath(path, "..");
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos)
        return ".";
    return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

} // namespace

std::string joinPath(std::string_view folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    path = folder;
    // "NAME:" is a remote's home folder, and "NAME:/" its root.
    const bool isRemoteHome = path.ends_with(':') && remoteRootLength(path) == path.size();
    if (!path.empty() && !path.ends_with('/') && !isRemoteHome)
        path += '/';
    path += name;
    return path;
}

std::string_view fileName(std::string_view path) {
    path = withoutTrailingSlashes(path);
    // This is several times as fast as `rfind`, and a scan asks for the name of each file many times.
    const auto* slash = static_cast<const char*>(path.empty() ? nullptr : ::memrchr(path.data(), '/', path.size()));
    if (slash != nullptr)
        return path == "/" ? path : path.substr(slash + 1 - path.data());
    const std::size_t root = remoteRootLength(path);
    return root < path.size() ? path.substr(root) : path;
}

std::string_view fileStem(std::string_view path) {
    const std::string_view name = fileName(path);
    const std::size_t dot = name.rfind('.');
    return dot == 0 ? name : name.substr(0, dot);
}

std::string fileSuffix(std::string_view path) {
    return lowercase(fileName(path).substr(fileStem(path).size()));
}

std::string parentPath(std::string_view path) {
    if (remoteRootLength(path) > 0) {
        const std::string_view root = path.substr(0, remoteRootLength(path));
        const std::string above = localParent(path.substr(root.size()));
        const bool isRoot = root.size() == path.size() || above == "." || (above == "/" && !root.ends_with(':'));
        return std::string(root) + (isRoot ? "" : above);
    }
    return localParent(path);
}

std::string_view relativePath(std::string_view path, std::string_view folder) {
    const std::string prefix = joinPath(folder, "");
    return path.size() > prefix.size() && path.starts_with(prefix) ? path.substr(prefix.size()) : fileName(path);
}

bool isAtOrBelow(std::string_view path, std::string_view folder) {
    return joinPath(path, "").starts_with(joinPath(folder, ""));
}

std::string portablePath(std::string_view recorded) {
    std::string path(recorded);
    std::ranges::replace(path, '\\', '/');
    return path;
}

bool staysInside(std::string_view relative) {
    const auto parts = split(relative, '/');
    return !relative.empty() && !relative.starts_with('/') && relative.find('\0') == std::string_view::npos &&
           std::ranges::find(parts, "..") == parts.end();
}

} // namespace cairn
