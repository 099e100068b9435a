#include "core/io/remote/calls.h"

#include "core/io/file_changes.h"
#include "core/io/folder_events.h"
#include "core/io/limits.h"
#include "core/io/path.h"
#include "core/io/read_context.h"
#include "core/io/remote/failures.h"
#include "core/io/remote/rclone.h"
#include "core/io/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <ctime>

namespace cairn::rclone {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

/// Over SFTP, rclone asks for this many packets of 32 kB at once, whatever the range. Other back ends ignore it.
constexpr std::string_view smallReads = ",concurrency=1";
constexpr std::string_view largeReads = ",concurrency=16";

std::string textOf(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

Json parsed(const HttpReply& reply) {
    Json json = Json::parse(reply.body, nullptr, false);
    return json.is_object() ? json : Json::object();
}

[[noreturn]] void throwFailure(const RemoteAddress& address, const HttpReply& reply) {
    const std::string message = textOf(parsed(reply), "error");
    throw explainFailure(address, message.empty() ? trimmed(reply.body) : message);
}

Json callOnce(const RemoteAddress& address, std::string_view method, const Json& parameters, int slowness = 1) {
    if (address.kind == RemoteAddress::Kind::Ssh && !isAtLeast(1, 64))
        throw Error(ErrorCode::Unsupported, "sftp:// needs rclone 1.64 or later, which can go through ssh; this one "
                                            "takes NAME:path for a remote from `rclone config`");
    const HttpReply reply =
        post(method, parameters.dump(-1, ' ', false, Json::error_handler_t::replace), slowness * patience());
    if (reply.status != 200)
        throwFailure(address, reply);
    return parsed(reply);
}

Json call(const RemoteAddress& address, std::string_view method, Json parameters, int slowness = 1) {
    parameters.emplace("fs", address.fileSystem(smallReads));
    parameters.emplace("remote", address.inside);
    Json result;
    withRetries(address, [&] { result = callOnce(address, method, parameters, slowness); });
    return result;
}

/// In whole seconds, which is all that an HTTP header gives.
std::int64_t parseTime(const std::string& text, const char* format) {
    std::tm parts{};
    static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
    const char* end = ::strptime_l(text.c_str(), format, &parts, plain);
    if (end == nullptr)
        return 0;
    std::int64_t seconds = ::timegm(&parts);
    const std::string_view zone = std::string_view(end).substr(std::min(std::strlen(end), std::strcspn(end, "+-")));
    if (zone.size() == 6)
        seconds -= (zone[0] == '-' ? -60 : 60) *
                   (60 * parseInteger(zone.substr(1, 2)).value_or(0) + parseInteger(zone.substr(4)).value_or(0));
    return std::clamp<std::int64_t>(seconds, 0, INT64_MAX / nanosecondsPerSecond - 2) * nanosecondsPerSecond;
}

FileInfo infoOf(const Json& item) {
    if (item.value("IsDir", false))
        return {FileType::Folder};
    return {FileType::Regular,
            static_cast<std::uint64_t>(std::max<std::int64_t>(item.value("Size", std::int64_t{0}), 0)),
            parseTime(textOf(item, "ModTime"), "%Y-%m-%dT%H:%M:%S")};
}

[[noreturn]] void throwChanged() {
    throw Error(ErrorCode::Changed, "the file changed while it was being read; open it again");
}

Json transfer(const std::string& fromRoot, const std::string& from, const RemoteAddress& to) {
    // Otherwise a file of the same size and time is taken to be there already.
    return {{"srcFs", fromRoot},
            {"srcRemote", from},
            {"dstFs", to.fileSystem(largeReads)},
            {"dstRemote", to.inside},
            {"_config", {{"IgnoreTimes", true}}}};
}

/// A stop waits for the job's end, by which rclone has removed what it had sent.
void runJob(const RemoteAddress& address, Json parameters, std::uint64_t bytes, const Task& task) {
    const ReadContext::Scope unstoppable({});
    parameters["_async"] = true;
    const Json job{{"jobid", callOnce(address, "operations/copyfile", parameters).value("jobid", 0)}};
    const Json group{{"group", fmt::format("job/{}", job.value("jobid", 0))}};
    std::uint64_t sent = 0;
    auto lastNews = std::chrono::steady_clock::now();
    std::optional<std::chrono::steady_clock::time_point> stopped;
    for (auto rest = 2ms;; pause(rest = std::min(2 * rest, 100ms), {})) {
        const Json status = callOnce(address, "job/status", job);
        const auto now = std::chrono::steady_clock::now();
        if (status.value("success", false))
            return;
        if (status.value("finished", false) || (stopped && now - *stopped > 10s)) {
            task.throwIfStopped();
            if (stopped)
                throw Error(ErrorCode::Io, "timed out: the upload made no progress");
            throw explainFailure(address, textOf(status, "error"));
        }
        if (const auto count = callOnce(address, "core/stats", group).value("bytes", sent);
            std::exchange(sent, count) != count)
            lastNews = now;
        task.report(std::min(sent, bytes), bytes);
        // Before it sends, rclone reads the whole file for its checksum.
        const auto allowed = 5 * patience() + std::chrono::seconds(bytes / (20 * limits::mebibyte));
        if (!stopped && (task.stop.stop_requested() || now - lastNews > allowed)) {
            stopped = now;
            callOnce(address, "job/stop", job);
        }
    }
}

} // namespace

Listing list(const RemoteAddress& folder, int depth, bool skipsLinks) {
    Json parameters{{"opt", {{"recurse", depth > 1}, {"noMimeType", true}}}, {"_config", {{"MaxDepth", depth}}}};
    // An object store lists a whole tree a thousand objects at a time, unless it is given a depth.
    if (depth > 1 && isObjectStore(folder))
        parameters.erase("_config");
    if (skipsLinks)
        parameters["fs"] = folder.fileSystem(",skip_links=true");
    const Json reply = call(folder, "operations/list", parameters, 10);
    const std::string prefix = folder.inside.empty() ? "" : folder.inside + '/';
    Listing listing;
    for (const Json& item : reply.value("list", Json::array())) {
        const std::string path = textOf(item, "Path");
        if (path.starts_with(prefix) && staysInside(path.substr(prefix.size())) && !path.ends_with('/'))
            listing.emplace(path.substr(prefix.size()), infoOf(item));
    }
    return listing;
}

std::optional<FileInfo> describeFile(const RemoteAddress& file) try {
    const Json item = call(file, "operations/stat", {{"opt", {{"filesOnly", true}, {"noMimeType", true}}}})["item"];
    return item.is_object() && infoOf(item).type == FileType::Regular ? std::optional(infoOf(item)) : std::nullopt;
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
    return std::nullopt;
}

bool isObjectStore(const RemoteAddress& address) {
    return address.kind == RemoteAddress::Kind::Named
               ? call(address, "operations/fsinfo", Json::object()).value("/Features/BucketBased"_json_pointer, false)
               : address.kind == RemoteAddress::Kind::Bucket;
}

std::string readRange(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset, std::uint64_t length) {
    const std::string root = file.fileSystem(length > limits::mebibyte / 2 ? largeReads : smallReads);
    const auto requireAsExpected = [&] {
        const auto now = describeFile(file);
        if (!now || now->size != expected.size || now->modifiedNs != expected.modifiedNs)
            throwChanged();
    };
    HttpReply reply;
    int refusals = 0;
    withRetries(file, [&] {
        reply = get(root, file.inside, offset, length);
        if (reply.status >= 300) {
            // Where a file cannot be opened, rclone does not say why.
            requireAsExpected();
            if (reply.status == 404)
                throw Error(++refusals < 4 ? ErrorCode::Io : ErrorCode::Unsupported,
                            "the remote lists it but does not give it out; it may be archived, or not yours to read");
            throwFailure(file, reply);
        }
        const std::string_view range = reply.header("content-range");
        const std::string time(reply.header("last-modified"));
        // Old versions of rclone send no time.
        if (time.empty())
            requireAsExpected();
        else if (parseInteger(range.substr(range.find('/') + 1)) != static_cast<std::int64_t>(expected.size) ||
                 parseTime(time, "%a, %d %b %Y %H:%M:%S") != expected.modifiedNs)
            throwChanged();
        if (reply.body.size() != length)
            throw Error(ErrorCode::Io, "the connection broke off");
    });
    return std::move(reply.body);
}

void upload(const std::string& localPath, const RemoteAddress& target, const Task& task) {
    // From 1.63 on, rclone itself writes under another name and then renames.
    const bool isAtomic = isObjectStore(target) || isAtLeast(1, 63);
    const RemoteAddress first =
        isAtomic ? target
                 : RemoteAddress(joinPath(target.parent().canonical(), fmt::format(".cairn-{:x}.tmp", nowNs())));
    const std::string local = canonicalPath(localPath);
    withRetries(target, [&] {
        runJob(target, transfer(parentPath(local), std::string(fileName(local)), first), fileInfo(local).size, task);
    });
    if (!isAtomic)
        move(first, target);
}

void move(const RemoteAddress& from, const RemoteAddress& to) {
    call(from, "operations/movefile", transfer(from.fileSystem(largeReads), from.inside, to), 10);
}

void deleteFile(const RemoteAddress& file) try {
    call(file, "operations/deletefile", Json::object());
} catch (const Error& error) {
    // The answer to an attempt that worked can have been lost.
    if (error.code() != ErrorCode::NotFound)
        throw;
}

void deleteEmptyFolder(const RemoteAddress& folder) {
    if (!folder.inside.empty() && !isObjectStore(folder))
        call(folder, "operations/rmdir", Json::object());
}

} // namespace cairn::rclone
