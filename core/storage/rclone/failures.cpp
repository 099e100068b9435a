#include "core/storage/rclone/failures.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/storage/local/child_process.h"
#include "core/storage/local/process.h"
#include "core/storage/network.h"

#include <algorithm>
#include <mutex>

namespace cairn::rclone {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int mostAttempts = 5;
constexpr auto firstPause = 250ms;
constexpr auto longestRetrying = 10s;
constexpr auto givenUpFor = 10s;

/// A folder that is not ours to list says nothing about the others, so a refusal does not count against the job.
[[noreturn]] void fail(const Error& error, const Context& context) {
    if (error.code() != ErrorCode::Denied)
        NetworkFailures::note(error, context);
    throw Error(error);
}

bool mentions(const std::string& text, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(text, phrase); });
}

std::string replaceAll(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

/// rclone drops what ssh says, so ssh is asked again.
std::string askSsh(const RemoteAddress& address, const Context& context) {
    const auto ssh = findProgram("ssh");
    if (!ssh)
        return "sftp:// needs ssh, which is not on the PATH";
    std::vector<std::string> command{*ssh, "-s"};
    const std::string arguments = address.sshArguments() + " sftp";
    std::ranges::transform(split(arguments, ' '), std::back_inserter(command),
                           [](auto word) { return std::string(word); });
    const ChildProcess process(command, ownEnvironment());
    return std::string(trimmed(process.awaitMessages([](const std::string&) { return false; }, context)));
}

} // namespace

std::string withoutSecrets(std::string_view message) {
    std::string text = maskUrlPasswords(message);
    for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
        const std::size_t end = std::min(text.find_first_of("\" \n", at), text.size());
        if (const std::size_t query = text.find('?', at); query < end)
            text.erase(query, end - query);
    }
    for (const auto& [name, value] : ownEnvironment()) {
        if (value.size() >= 6 && mentions(name, {"SECRET", "PASS", "TOKEN", "_KEY", "SAS_URL"}))
            text = replaceAll(text, value, "…");
    }
    return text;
}

Error explainFailure(const RemoteAddress& address, std::string_view message, const Context& context) {
    std::string detail(message);
    if (address.kind == RemoteAddress::Kind::Ssh &&
        mentions(detail, {"couldn't connect SSH", "couldn't initialise SFTP"})) {
        if (const std::string said = askSsh(address, context); !said.empty())
            detail = said.substr(said.rfind('\n') + 1);
    }
    // A file's own name must not pass for a cause.
    const std::string text = lowercase(address.inside.size() > 3 ? replaceAll(detail, address.inside, "") : detail);
    const auto error = [&](ErrorCode code, const std::string& cause) {
        return Error(code, cause + " (" + shortened(withoutSecrets(detail), 400) + ')', address.typed);
    };
    if (mentions(text, {"host key", "knownhosts"}))
        return error(ErrorCode::Denied, "the host's key is unknown or has changed; log in once with ssh to check it");
    if (mentions(text, {"invalidaccesskeyid", "signaturedoesnotmatch", "expiredtoken", "unable to authenticate",
                        "permission denied (", "authenticationfailed", "invalid_grant", "unauthorized"}))
        return error(ErrorCode::Denied, "the server refused the credentials");
    if (mentions(text, {"nocredentialproviders", "failed to refresh cached credentials", "default credentials",
                        "defaultazurecredential", "account must be set"}))
        return error(ErrorCode::Denied, "no credentials were found");
    if (mentions(text, {"accessdenied", "forbidden", "permission denied", "authorizationfailure"}))
        return error(ErrorCode::Denied, "access was denied; check the credentials and their rights");
    if (mentions(text, {"nosuchbucket", "containernotfound"}))
        return {ErrorCode::NotFound, "there is no such bucket", address.typed};
    if (mentions(text, {"directory not found", "object not found", "file does not exist", "not a directory"}))
        return {ErrorCode::NotFound, "no such file or folder", address.typed};
    if (mentions(text, {"no such host", "could not resolve hostname"}))
        return error(ErrorCode::Unsupported, "the host's name is unknown");
    if (mentions(text, {"no space left", "quota"}))
        return error(ErrorCode::NoSpace, "the remote is full");
    return error(ErrorCode::Io, "the remote failed or cannot be reached");
}

void Retries::run(const RemoteAddress& address, const std::function<void()>& attempt, const Context& context) {
    std::optional<Clock::time_point> firstFailure;
    for (int attempts = 1;; ++attempts) {
        failIfGivenUp(address, context);
        try {
            return attempt();
        } catch (const Error& error) {
            if (error.code() == ErrorCode::NotFound)
                throw error.at(address.typed);
            if (error.code() != ErrorCode::Io)
                fail(error.at(address.typed), context);
            firstFailure = firstFailure.value_or(Clock::now());
            if (attempts == mostAttempts || Clock::now() - *firstFailure > longestRetrying) {
                const std::lock_guard lock(mutex_);
                givenUp_[address.root] = {Clock::now() + givenUpFor, error.cause()};
                fail(error.at(address.typed), context);
            }
        }
        pause(firstPause * (1 << (attempts - 1)), context);
    }
}

void Retries::failIfGivenUp(const RemoteAddress& address, const Context& context) {
    const std::lock_guard lock(mutex_);
    const auto found = givenUp_.find(address.root);
    if (found != givenUp_.end() && Clock::now() < found->second.until)
        fail({ErrorCode::Io, found->second.cause, address.typed}, context);
}

} // namespace cairn::rclone
