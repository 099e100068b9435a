#include "core/storage/rclone/remote_address.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/storage/rclone/helper.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::rclone {
namespace {

/// rclone lists a bucket's control characters as their pictures, such as U+240A for a newline, and takes them so too.
std::string withControlPictures(std::string_view path) {
    constexpr char32_t firstPicture = 0x2400;
    std::string spelled;
    for (const char c : path) {
        if (c > 0 && c < ' ')
            appendUtf8(spelled, firstPicture + static_cast<char32_t>(c));
        else
            spelled += c;
    }
    return spelled;
}

/// Resolves "." and "..", and drops empty parts.
std::string withoutDots(std::string_view inside, const std::string& typed) {
    std::vector<std::string_view> parts;
    for (const std::string_view part : split(inside, '/')) {
        if (part == ".." && parts.empty())
            throw Error(ErrorCode::NotFound, "no such file or folder", typed);
        if (part == "..")
            parts.pop_back();
        else if (!part.empty() && part != ".")
            parts.push_back(part);
    }
    return fmt::format("{}", fmt::join(parts, "/"));
}

} // namespace

RemoteAddress::RemoteAddress(const std::string& path) : typed(path) {
    if (holdsPassword(path))
        throw Error(ErrorCode::Usage, "a path must not hold a password; use a key, or a remote from `rclone config`");
    std::string_view rest = std::string_view(path).substr(remoteRootLength(path));
    root = path.substr(0, remoteRootLength(path));
    if (isUrl(path)) {
        kind = remoteNameOf(path) == "sftp" ? Kind::Ssh : Kind::Bucket;
        if (!isMadeOf(authorityOf(path), kind == Kind::Ssh ? "_-.@:" : "_-.") || contains(root, "@-") ||
            root.ends_with(':'))
            throw Error(ErrorCode::Usage, kind == Kind::Ssh ? "it names no valid host" : "it names no valid bucket",
                        path);
    }
    if (kind != Kind::Named || rest.starts_with('/'))
        root += '/';
    if (kind == Kind::Ssh && (rest == "/~" || rest.starts_with("/~/"))) {
        root += "~/";
        rest.remove_prefix(2);
    }
    inside = withoutDots(rest, path);
    if (kind == Kind::Bucket)
        inside = withControlPictures(inside);
}

RemoteAddress RemoteAddress::parent() const {
    RemoteAddress above = *this;
    above.inside.resize(contains(inside, "/") ? inside.rfind('/') : 0);
    above.typed = above.canonical();
    return above;
}

std::string RemoteAddress::sshArguments() const {
    const std::string_view authority = authorityOf(root);
    const std::size_t colon = authority.rfind(':');
    std::string arguments = "-o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20 ";
    if (colon != std::string_view::npos)
        arguments += fmt::format("-p{} ", authority.substr(colon + 1));
    return arguments.append(authority.substr(0, colon));
}

std::string RemoteAddress::fileSystem(std::string_view options) const {
    if (kind == Kind::Bucket)
        return fmt::format("{}{}:{}", remoteForScheme(remoteNameOf(root)), options, authorityOf(root));
    const std::string allOptions = (contains(options, "skip_links") ? "" : ",skip_links=false") + std::string(options);
    if (kind == Kind::Named)
        return fmt::format("{}{}:{}", remoteNameOf(root), allOptions, root.ends_with('/') ? "/" : "");
    return fmt::format(":sftp,ssh='{}',shell_type=none,disable_hashcheck=true{}:{}", "ssh " + sshArguments(),
                       allOptions, root.ends_with("/~/") ? "" : "/");
}

} // namespace cairn::rclone
