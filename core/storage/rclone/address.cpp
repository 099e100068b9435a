#include "core/storage/rclone/address.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/storage/rclone/rclone.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace cairn {
namespace {

bool isMadeOf(std::string_view text, std::string_view marks) {
    return !text.empty() && !text.starts_with('-') && std::ranges::all_of(text, [&](char c) {
        return isLetter(c) || isDigit(c) || contains(marks, {&c, 1});
    });
}

std::string_view nameOf(std::string_view path) {
    const std::size_t end = path.starts_with('/') ? 0 : path.find_first_of(":/");
    return end != std::string_view::npos && path[end] == ':' ? path.substr(0, end) : std::string_view();
}

bool isUrl(std::string_view path) {
    const std::string_view name = nameOf(path);
    return isOneOf(name, {"s3", "gs", "az", "sftp"}) && path.substr(name.size()).starts_with("://");
}

std::string_view authorityOf(std::string_view url) {
    url.remove_prefix(url.find("://") + 3);
    return url.substr(0, url.find('/'));
}

bool existsHere(std::string_view path) {
    struct stat status {};
    return ::lstat(std::string(path.substr(0, path.find('/'))).c_str(), &status) == 0;
}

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

struct AcceptedNames {
    std::mutex mutex;
    std::set<std::string, std::less<>> names;

    static AcceptedNames& instance() {
        // Threads that fetch can outlive `main`.
        static auto* const accepted = new AcceptedNames;
        return *accepted;
    }
};

} // namespace

bool looksRemote(std::string_view path) {
    return isUrl(path) || (isMadeOf(nameOf(path), "_-.+@ ") && !existsHere(path));
}

bool isRemote(std::string_view path) {
    if (remoteRootLength(path) > 0)
        return true;
    if (!looksRemote(path) || !rclone::hasRemote(std::string(nameOf(path))))
        return false;
    const std::lock_guard lock(AcceptedNames::instance().mutex);
    AcceptedNames::instance().names.emplace(nameOf(path));
    return true;
}

std::size_t remoteRootLength(std::string_view path) {
    const std::string_view name = nameOf(path);
    if (name.empty())
        return 0;
    if (isUrl(path))
        return name.size() + 3 + authorityOf(path).size();
    const std::lock_guard lock(AcceptedNames::instance().mutex);
    return AcceptedNames::instance().names.contains(name) && !existsHere(path) ? name.size() + 1 : 0;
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

RemoteAddress::RemoteAddress(const std::string& path) : typed(path) {
    if (holdsPassword(path))
        throw Error(ErrorCode::Usage, "a path must not hold a password; use a key, or a remote from `rclone config`");
    std::string_view rest = std::string_view(path).substr(remoteRootLength(path));
    root = path.substr(0, remoteRootLength(path));
    if (isUrl(path)) {
        kind = nameOf(path) == "sftp" ? Kind::Ssh : Kind::Bucket;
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
    std::vector<std::string_view> parts;
    for (const std::string_view part : split(rest, '/')) {
        if (part == ".." && parts.empty())
            throw Error(ErrorCode::NotFound, "no such file or folder", path);
        if (part == "..")
            parts.pop_back();
        else if (!part.empty() && part != ".")
            parts.push_back(part);
    }
    inside = fmt::format("{}", fmt::join(parts, "/"));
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
    return fmt::format("-o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20 {}{}{}",
                       colon != std::string_view::npos ? "-p" : "",
                       colon != std::string_view::npos ? std::string(authority.substr(colon + 1)) + ' ' : "",
                       authority.substr(0, colon));
}

std::string RemoteAddress::fileSystem(std::string_view options) const {
    if (kind == Kind::Bucket)
        return fmt::format("{}{}:{}", rclone::remoteForScheme(nameOf(root)), options, authorityOf(root));
    const std::string allOptions = (contains(options, "skip_links") ? "" : ",skip_links=false") + std::string(options);
    if (kind == Kind::Named)
        return fmt::format("{}{}:{}", nameOf(root), allOptions, root.ends_with('/') ? "/" : "");
    return fmt::format(":sftp,ssh='{}',shell_type=none,disable_hashcheck=true{}:{}", "ssh " + sshArguments(),
                       allOptions, root.ends_with("/~/") ? "" : "/");
}

} // namespace cairn
