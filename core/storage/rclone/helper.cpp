#include "core/storage/rclone/helper.h"

#include "core/base/error.h"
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
Environment environmentFor(const LoopbackServer& server) {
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
    environment["RCLONE_RC_USER"] = server.user;
    environment["RCLONE_RC_PASS"] = server.password;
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
    if (environmentValue("RCLONE_S3_PROVIDER").empty())
        define("s3", "provider", endpoint.empty() ? "AWS" : "Other");
    define("s3", "region", firstSet("AWS_REGION", "AWS_DEFAULT_REGION"));
    define("gs", "bucket_policy_only", "true");
    define("az", "account", firstSet("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"));
    return environment;
}

/// 0 until rclone has said where it listens.
int portIn(std::string_view messages) {
    const std::size_t at = messages.find(announcement);
    if (at == std::string_view::npos)
        return 0;
    const std::string_view rest = messages.substr(at + announcement.size());
    if (!contains(rest, "/"))
        return 0;
    return static_cast<int>(parseInteger(rest.substr(0, rest.find('/'))).value_or(0));
}

std::vector<std::string> command() {
    const auto program = findProgram("rclone");
    if (!program)
        throw Error(ErrorCode::Unsupported,
                    "remote paths need rclone, which is not on the PATH; install it with `conda install -c "
                    "conda-forge rclone`, `apt install rclone`, or from rclone.org");
    // With the server's times, a listing gives them, which would otherwise cost a request for each object.
    return {*program,
            "rcd",
            "--rc-addr=127.0.0.1:0",
            "--rc-serve",
            "--use-server-modtime",
            "--ask-password=false",
            "--contimeout=20s",
            "--low-level-retries=2"};
}

std::string randomSecret() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

} // namespace

struct Helper::Process {
    LoopbackServer server{0, "cairn", randomSecret()};
    ChildProcess child{command(), environmentFor(server)};

    explicit Process(const Context& context) {
        const auto isListening = [](const std::string& text) { return portIn(text) > 0; };
        const std::string messages = child.awaitMessages(isListening, context);
        server.port = portIn(messages);
        if (server.port == 0)
            throw Error(ErrorCode::Unsupported, "rclone did not start: " + withoutSecrets(trimmed(messages)));
    }
};

std::shared_ptr<const Helper::Process> Helper::running(const Context& context) {
    const std::lock_guard lock(mutex_);
    if (!process_ || !process_->child.isRunning())
        process_ = std::make_shared<Process>(context);
    return process_;
}

HttpReply Helper::post(std::string_view method, std::string parameters, std::chrono::seconds longestSilence,
                       const Context& context) {
    const HttpRequest request{
        .path = std::string(method), .json = std::move(parameters), .longestSilence = longestSilence};
    return exchange(running(context)->server, request, context);
}

HttpReply Helper::get(const std::string& fileSystem, const std::string& path, std::uint64_t offset,
                      std::uint64_t length, const Context& context) {
    const HttpRequest request{.path = '[' + fileSystem + ']' + path,
                              .range = fmt::format("bytes={}-{}", offset, offset + length - 1),
                              .longestSilence = patience()};
    return exchange(running(context)->server, request, context);
}

std::string typeInEnvironment(const std::string& name) {
    return environmentValue(variableOf(name, "type").c_str());
}

std::string remoteForScheme(std::string_view scheme) {
    return fmt::format("cairn{}", scheme);
}

std::chrono::seconds patience() {
    const std::int64_t wanted = parseInteger(environmentValue("CAIRN_REMOTE_TIMEOUT")).value_or(60);
    return std::chrono::seconds(std::clamp<std::int64_t>(wanted, 1, 86400));
}

} // namespace cairn::rclone
