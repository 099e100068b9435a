#include "core/storage/rclone/failures.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/base/read_context.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/storage/local/child_process.h"
#include "core/storage/local/process.h"

#include <algorithm>
#include <mutex>

namespace cairn {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int mostAttempts = 5;
constexpr auto firstPause = 250ms;
constexpr auto longestRetrying = 10s;
constexpr auto givenUpFor = 10s;

struct Record {
    std::mutex mutex;
    std::uint64_t failures = 0;
    std::uint64_t outages = 0;
    std::optional<Error> last;
    std::map<std::string, std::pair<Clock::time_point, Error>> givenUp; ///< By root: until when, and why.

    [[noreturn]] void fail(const Error& error) {
        if (error.code() != ErrorCode::Denied) {
            ++failures;
            last = error;
        }
        outages += error.code() == ErrorCode::Io ? 1 : 0;
        throw Error(error);
    }

    void failIfGivenUp(const RemoteAddress& address) {
        const std::lock_guard lock(mutex);
        if (const auto found = givenUp.find(address.root); found != givenUp.end() && Clock::now() < found->second.first)
            fail({ErrorCode::Io, found->second.second.cause(), address.typed});
    }

    static Record& instance() {
        // Threads that fetch can outlive `main`.
        static auto* const record = new Record;
        return *record;
    }
};

bool mentions(const std::string& text, std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(text, phrase); });
}

std::string replaceAll(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

/// rclone drops what ssh says, so ssh is asked again.
std::string askSsh(const RemoteAddress& address) {
    const auto ssh = findProgram("ssh");
    if (!ssh)
        return "sftp:// needs ssh, which is not on the PATH";
    std::vector<std::string> command{*ssh, "-s"};
    const std::string arguments = address.sshArguments() + " sftp";
    std::ranges::transform(split(arguments, ' '), std::back_inserter(command),
                           [](auto word) { return std::string(word); });
    const ChildProcess process(command, ownEnvironment());
    return std::string(
        trimmed(process.awaitMessages([](const std::string&) { return false; }, {ReadContext::current().stop})));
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

Error explainFailure(const RemoteAddress& address, std::string_view message) {
    std::string detail(message);
    if (address.kind == RemoteAddress::Kind::Ssh &&
        mentions(detail, {"couldn't connect SSH", "couldn't initialise SFTP"})) {
        if (const std::string said = askSsh(address); !said.empty())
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

void withRetries(const RemoteAddress& address, const std::function<void()>& attempt) {
    Record& record = Record::instance();
    std::optional<Clock::time_point> firstFailure;
    for (int attempts = 1;; ++attempts) {
        record.failIfGivenUp(address);
        try {
            return attempt();
        } catch (const Error& error) {
            if (error.code() == ErrorCode::NotFound)
                throw error.at(address.typed);
            firstFailure = firstFailure.value_or(Clock::now());
            const bool isLast = attempts == mostAttempts || Clock::now() - *firstFailure > longestRetrying;
            const std::lock_guard lock(record.mutex);
            if (isLast && error.code() == ErrorCode::Io)
                record.givenUp.insert_or_assign(address.root, std::pair(Clock::now() + givenUpFor, error));
            if (isLast || error.code() != ErrorCode::Io)
                record.fail(error.at(address.typed));
        }
        pause(firstPause * (1 << (attempts - 1)), {ReadContext::current().stop});
    }
}

void noteFailure(const Error& error) {
    const std::lock_guard lock(Record::instance().mutex);
    ++Record::instance().failures;
    Record::instance().last = error;
}

NetworkWitness::NetworkWitness() {
    const std::lock_guard lock(Record::instance().mutex);
    failuresBefore_ = Record::instance().failures;
    outagesBefore_ = Record::instance().outages;
}

void NetworkWitness::requireNoFailure() const {
    Record& record = Record::instance();
    const std::lock_guard lock(record.mutex);
    if (record.failures != failuresBefore_ && record.last)
        throw Error(*record.last);
}

void NetworkWitness::requireNoOutage() const {
    Record& record = Record::instance();
    const std::lock_guard lock(record.mutex);
    if (record.outages != outagesBefore_ && record.last)
        throw Error(*record.last);
}

} // namespace cairn
