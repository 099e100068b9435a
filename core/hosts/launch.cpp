#include "core/hosts/launch.h"

#include "core/base/display.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/threads/cores.h"
#include "core/engine/build_id.h"
#include "core/storage/address.h"

#include <fmt/format.h>
#include <zlib.h>

namespace cairn {
namespace {

constexpr std::string_view lacking = "CAIRN-LACKS ";
constexpr std::string_view waiting = "CAIRN-WAITS";
constexpr std::string_view ownPlatform = "Linux x86_64";
constexpr std::uint64_t mostBannerBytes = limits::mebibyte;

// The remote command is `sh` alone, which any login shell can start, and these lines are its input. No text of a user
// or of a file is ever part of them. Each is one line, so that the shell has read all of it before it answers.

/// An installation comes first, since it has the libraries that the static program lacks.
constexpr std::string_view findingScript =
    R"(id={0}; limit={2}; folder="${{XDG_CACHE_HOME:-$HOME/.cache}}/cairn/bin"; own="$folder/cairn-$id"; )"
    R"sh(fits() {{ [ "$("$1" serve --id 2>/dev/null </dev/null)" = "$id" ]; }}; )sh"
    R"sh(for program in "$(command -v cairn)" "$HOME/.local/bin/cairn" "$own"; do )sh"
    R"(if fits "$program"; then exec "$program" serve $limit; fi; done; )"
    R"sh(echo; echo "{1}$(uname -sm)")sh"
    "\n";

/// gzip checks the length and the checksum. The line ends the shell in any case, so no byte of the upload is ever run.
constexpr std::string_view receivingScript =
    R"(part="$own.$$"; trap 'rm -f "$part"' EXIT; trap 'exit 1' HUP INT TERM PIPE; )"
    R"(mkdir -p "$folder" && echo {1} && head -c {0} | gzip -dc >"$part" && chmod 700 "$part" && )"
    R"({{ fits "$part" || ! echo "it does not run from $folder" >&2; }} && mv -f "$part" "$own" && )"
    R"(exec "$own" serve $limit; exit 1)"
    "\n";

std::vector<std::string> sshCommand(const std::string& root) {
    if (holdsPassword(root + '/'))
        throw Error(ErrorCode::Usage, "an ssh:// path cannot hold a password, since ssh asks for that itself");
    std::string_view login = authorityOf(root);
    std::vector<std::string> command{"/bin/sh", "-c", environmentValue("CAIRN_SSH_COMMAND") + R"( "$@")", "ssh"};
    if (environmentValue("CAIRN_SSH_COMMAND").empty()) {
        const std::optional<std::string> ssh = findProgram("ssh");
        if (!ssh)
            throw Error(ErrorCode::NotFound, "this needs ssh, which is not on the PATH", root);
        command = {*ssh};
    }
    // Forwardings in the user's configuration would clash with those of a terminal that is open already.
    command.insert(command.end(),
                   {"-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=10"});
    if (const std::size_t colon = login.rfind(':'); colon != std::string_view::npos && !login.ends_with(']')) {
        const std::int64_t port = parseInteger(login.substr(colon + 1)).value_or(0);
        if (port < 1 || port > UINT16_MAX)
            throw Error(ErrorCode::Usage,
                        "its port is not a number; a path starts with a slash, as in ssh://host/~/runs", root);
        command.insert(command.end(), {"-p", std::to_string(port)});
        login = login.substr(0, colon);
    }
    std::string destination(login);
    std::erase_if(destination, [](char c) { return c == '[' || c == ']'; });
    if (!isMadeOf(destination, "-_.@:") || !isMadeOf(destination.substr(destination.rfind('@') + 1), "-_.:"))
        throw Error(ErrorCode::Usage, "that is not the name of a host", root);
    command.insert(command.end(), {destination, "sh"});
    return command;
}

Environment sshEnvironment(const HostOptions& options) {
    Environment environment = ownEnvironment();
    if (options.askingProgram.empty())
        return environment;
    environment.try_emplace("SSH_ASKPASS", options.askingProgram);
    environment["SSH_ASKPASS_REQUIRE"] = "force";
    environment[askingVariable] = "1";
    return environment;
}

std::string gzipped(std::string bytes) {
    constexpr int windowBitsForGzip = 15 + 16;
    z_stream stream{};
    if (::deflateInit2(&stream, 3, Z_DEFLATED, windowBitsForGzip, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    std::string packed(::deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    ::deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    ::deflateEnd(&stream);
    return packed;
}

class Launch {
public:
    Launch(const std::string& root, const HostOptions& options, const Context& context)
        : root_(root), options_(options), context_(context),
          process_(std::make_unique<WiredProcess>(sshCommand(root), sshEnvironment(options),
                                                  options.askingProgram.empty())) {}

    std::shared_ptr<Connection> run() {
        const std::string limit = jobLimit() == 0 ? "" : fmt::format("--jobs={}", jobLimit());
        process_->wire().write(fmt::format(findingScript, buildId(), lacking, limit), context_);
        std::optional<std::string> line = awaitOwnLine();
        if (!line)
            refuseLogin();
        if (line->starts_with(lacking))
            line = upload(line->substr(lacking.size()));
        if (line != fmt::format("{}{}", greeting, buildId()))
            throw Error(ErrorCode::Unsupported,
                        fmt::format("another version answered ({}), and this is {}", shortened(*line, 100), buildId()),
                        root_);
        return std::make_shared<Connection>(root_, std::move(process_), context_);
    }

private:
    /// Passes over whatever the login prints. Nothing where the stream ends.
    std::optional<std::string> awaitOwnLine() {
        for (std::uint64_t passed = 0; passed < mostBannerBytes;) {
            std::optional<std::string> line = process_->wire().readLine(4096, context_);
            if (!line || line->starts_with(greeting) || line->starts_with(lacking) || *line == waiting)
                return line;
            passed += line->size() + 1;
        }
        throw Error(ErrorCode::Limit, "its login prints more than the limit of 1 MiB", root_);
    }

    [[noreturn]] void refuseLogin() {
        const std::string words = lastWordsOf(*process_);
        // Trying these again unasked could lock the account, or would only ask the same again.
        const bool isRefusal = contains(words, "Permission denied") || contains(words, "verification failed") ||
                               contains(words, "authentication failures");
        throw Error(isRefusal ? ErrorCode::Denied : ErrorCode::Io,
                    "ssh gave no shell there" + (words.empty() ? "" : ": " + words), root_,
                    {isRefusal ? Remedy::None : Remedy::Reconnect});
    }

    std::string upload(const std::string& platform) {
        const std::string lack = fmt::format("it has no Cairn {}", buildId());
        if (platform != ownPlatform)
            throw Error(ErrorCode::Unsupported,
                        fmt::format("{}, and it is {}, where the one that could be sent is for {}; build this version "
                                    "there, or use sftp://",
                                    lack, shortened(platform, 100), ownPlatform),
                        root_);
        const std::string program = staticProgramPath();
        if (fileInfo(program, localOnly).type != FileType::Regular)
            throw Error(ErrorCode::NotFound, lack + ", and this installation has no static one to send", root_);
        const OpenFile file = openFile(program, localOnly);
        const std::string packed = gzipped(file.source->readString(0, file.info.size));
        if (options_.onNews)
            options_.onNews(fmt::format("{} has no Cairn {}, so one is sent to cairn/bin in your cache there ({})",
                                        authorityOf(root_), buildId(), formatBytes(packed.size())));
        process_->wire().write(fmt::format(receivingScript, packed.size(), waiting), context_);
        if (awaitOwnLine() == waiting && process_->wire().write(packed, context_)) {
            if (std::optional<std::string> line = awaitOwnLine())
                return std::move(*line);
        }
        throw Error(ErrorCode::Io, "Cairn could not be put into your cache there: " + lastWordsOf(*process_), root_);
    }

    const std::string& root_;
    const HostOptions& options_;
    const Context& context_;
    std::unique_ptr<WiredProcess> process_;
};

} // namespace

std::shared_ptr<Connection> connectTo(const std::string& root, const HostOptions& options, const Context& context) {
    return Launch(root, options, context).run();
}

} // namespace cairn
