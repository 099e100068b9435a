#include "core/storage/rclone/rclone.h"

#include "core/base/error.h"
#include "core/base/read_context.h"
#include "core/base/text.h"
#include "core/storage/local/child_process.h"
#include "core/storage/local/process.h"
#include "core/storage/rclone/failures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <mutex>
#include <random>

namespace cairn::rclone {
namespace {

constexpr std::string_view announcement = "http://127.0.0.1:";

std::string variableOf(const std::string& remote, std::string_view option) {
    std::string name = fmt::format("RCLONE_CONFIG_{}_{}", remote, option);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    return name;
}

std::string firstSet(const char* name, const char* fallback) {
    return environmentValue(environmentValue(name).empty() ? fallback : name);
}

/// The user's own, with the clouds' standard credentials, less what would open the helper to others, hide files from
/// it, change how it writes them, or send its log anywhere but to us.
Environment environmentFor(const std::string& secret) {
    Environment environment = ownEnvironment();
    std::erase_if(environment, [](const auto& variable) {
        return std::ranges::any_of(
            std::initializer_list<std::string_view>{
                "RC",       "LOG",          "SYSLOG",      "USE_JSON_LOG", "VERBOSE",    "QUIET",   "DUMP",
                "PROGRESS", "DRY_RUN",      "INTERACTIVE", "FILTER",       "FILES_FROM", "EXCLUDE", "INCLUDE",
                "MIN_",     "MAX_AGE",      "MAX_SIZE",    "MAX_DEPTH",    "IGNORE_",    "UPDATE",  "METRICS",
                "INPLACE",  "COMPARE_DEST", "COPY_DEST",   "NO_UPDATE_"},
            [&](std::string_view start) { return variable.first.starts_with(fmt::format("RCLONE_{}", start)); });
    });
    environment["RCLONE_RC_USER"] = "cairn";
    environment["RCLONE_RC_PASS"] = secret;
    const auto define = [&](std::string_view scheme, std::string_view option, const std::string& value) {
        if (!value.empty())
            environment[variableOf(remoteForScheme(scheme), option)] = value;
    };
    for (const auto& [scheme, type] : {std::pair("s3", "s3"), {"gs", "gcs"}, {"az", "azureblob"}}) {
        define(scheme, "type", type);
        define(scheme, "env_auth", "true");
        define(scheme, std::string_view(scheme) == "az" ? "no_check_container" : "no_check_bucket", "true");
    }
    const std::string endpoint = firstSet("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    define("s3", "endpoint", endpoint);
    define("s3", "provider", !environmentValue("RCLONE_S3_PROVIDER").empty() ? "" : endpoint.empty() ? "AWS" : "Other");
    define("s3", "region", firstSet("AWS_REGION", "AWS_DEFAULT_REGION"));
    define("gs", "bucket_policy_only", "true");
    define("az", "account", firstSet("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"));
    return environment;
}

struct Helper {
    std::unique_ptr<ChildProcess> process;
    int port = 0;
    std::string authorization;

    Helper() {
        const auto program = findProgram("rclone");
        if (!program)
            throw Error(ErrorCode::Unsupported,
                        "remote paths need rclone, which is not on the PATH; install it with `conda install -c "
                        "conda-forge rclone`, `apt install rclone`, or from rclone.org");
        std::random_device random;
        const std::string secret = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
        authorization = "Authorization: Basic " + base64Encoded("cairn:" + secret);
        // Listings then give the times, which would otherwise cost a request for each object.
        process = std::make_unique<ChildProcess>(
            std::vector<std::string>{*program, "rcd", "--rc-addr=127.0.0.1:0", "--rc-serve", "--use-server-modtime",
                                     "--ask-password=false", "--contimeout=20s", "--low-level-retries=2"},
            environmentFor(secret));
        const auto portIn = [](std::string_view text) {
            const std::size_t at = text.find(announcement);
            const std::string_view rest = at == std::string_view::npos ? "" : text.substr(at + announcement.size());
            return contains(rest, "/") ? parseInteger(rest.substr(0, rest.find('/'))).value_or(0) : 0;
        };
        const std::string messages = process->awaitMessages([&](const std::string& text) { return portIn(text) > 0; },
                                                            {ReadContext::current().stop});
        port = static_cast<int>(portIn(messages));
        if (port == 0)
            throw Error(ErrorCode::Unsupported, "rclone did not start: " + withoutSecrets(trimmed(messages)));
    }

    static std::shared_ptr<const Helper> running() {
        // Threads that fetch can outlive `main`.
        static auto* const slot = new std::pair<std::mutex, std::shared_ptr<const Helper>>;
        const std::lock_guard lock(slot->first);
        if (!slot->second || !slot->second->process->isRunning())
            slot->second = std::make_shared<Helper>();
        return slot->second;
    }
};

HttpReply send(std::string_view line, std::string_view header, std::string_view body, std::chrono::seconds silence) {
    const auto helper = Helper::running();
    return exchange(helper->port,
                    fmt::format("{} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\n{}\r\n{}\r\nContent-Length: {}\r\n\r\n{}", line,
                                helper->port, helper->authorization, header, body.size(), body),
                    silence, {ReadContext::current().stop});
}

} // namespace

std::string typeInEnvironment(const std::string& name) {
    return environmentValue(variableOf(name, "type").c_str());
}

bool hasRemote(const std::string& name) {
    if (!findProgram("rclone"))
        return false;
    return !typeInEnvironment(name).empty() ||
           contains(post("config/listremotes", "{}", patience()).body, "\t\t\"" + name + '"');
}

std::string remoteForScheme(std::string_view scheme) {
    return fmt::format("cairn{}", scheme);
}

bool isAtLeast(int major, int minor) {
    static const std::pair<std::int64_t, std::int64_t> version = [] {
        const std::string reply = post("core/version", "{}", patience()).body;
        const auto parts = split(std::string_view(reply).substr(reply.rfind("\"v") + 2), '.');
        return std::pair(parseInteger(parts.front()).value_or(0),
                         parts.size() > 1 ? parseInteger(parts[1]).value_or(0) : 0);
    }();
    return version >= std::pair<std::int64_t, std::int64_t>(major, minor);
}

std::chrono::seconds patience() {
    const std::int64_t wanted = parseInteger(environmentValue("CAIRN_REMOTE_TIMEOUT")).value_or(60);
    return std::chrono::seconds(std::clamp<std::int64_t>(wanted, 1, 86400));
}

HttpReply post(std::string_view method, std::string_view parameters, std::chrono::seconds longestSilence) {
    return send(fmt::format("POST /{}", method), "Content-Type: application/json", parameters, longestSilence);
}

HttpReply get(const std::string& fileSystem, const std::string& path, std::uint64_t offset, std::uint64_t length) {
    return send("GET /" + percentEncoded('[' + fileSystem + ']' + path),
                fmt::format("Range: bytes={}-{}", offset, offset + length - 1), {}, patience());
}

} // namespace cairn::rclone
