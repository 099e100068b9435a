#include "core/storage/rclone/calls.h"

#include "core/base/clock.h"
#include "core/base/limits.h"
#include "core/base/read_context.h"
#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"
#include "core/storage/rclone/failures.h"
#include "core/storage/rclone/rclone.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <ctime>
#include <mutex>
#include <set>

namespace cairn::rclone {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

/// Over SFTP, rclone asks for this many packets of 32 kB at once, whatever the range. Other back ends ignore it.
constexpr std::string_view smallReads = ",concurrency=1";
constexpr std::string_view largeReads = ",concurrency=16";
constexpr std::string_view settingTimes = ",set_modtime=true";

std::string textOf(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string jsonText(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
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
    const HttpReply reply = post(method, jsonText(parameters), slowness * patience());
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

void requireUnchanged(const RemoteAddress& file, const FileInfo& expected) {
    const auto matches = [&](const FileInfo& now) {
        return now.size == expected.size && now.modifiedNs == expected.modifiedNs;
    };
    const std::optional<FileInfo> now = describeFile(file);
    if (!now || now->size != expected.size)
        throwChanged();
    if (matches(*now))
        return;
    const Listing folder = list(file.parent(), 1);
    if (const auto found = folder.find(file.name()); found == folder.end() || !matches(found->second))
        throwChanged();
}

/// Some servers give another time with a file than in their listings, and old versions of rclone give none.
void requireSameVersion(const RemoteAddress& file, const FileInfo& expected, const HttpReply& reply) {
    // Threads that fetch can outlive `main`.
    static auto* const vouchedFor = new std::pair<std::mutex, std::set<std::string>>;
    const std::string_view range = reply.header("content-range");
    if (parseInteger(range.substr(range.find('/') + 1)) != static_cast<std::int64_t>(expected.size))
        throwChanged();
    const std::string time(reply.header("last-modified"));
    if (!time.empty() && parseTime(time, "%a, %d %b %Y %H:%M:%S") == expected.modifiedNs)
        return;
    const std::string version = fmt::format("{} {} {}", file.canonical(), expected.modifiedNs, time);
    std::unique_lock lock(vouchedFor->first);
    if (!time.empty() && vouchedFor->second.contains(version))
        return;
    lock.unlock();
    requireUnchanged(file, expected);
    lock.lock();
    vouchedFor->second.insert(version);
}

/// The helper's URLs cannot hold a newline, so such a file is read by a command that the helper runs.
std::string readRangeByCommand(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                               std::uint64_t length) {
    const Json arguments{fmt::format("--offset={}", offset), fmt::format("--count={}", length), "--ask-password=false",
                         "--", file.fileSystem() + file.inside};
    const Json command{{"command", "cat"}, {"arg", arguments}, {"returnType", "STREAM_ONLY_STDOUT"}};
    std::string bytes = post("core/command", jsonText(command), patience()).body;
    requireUnchanged(file, expected);
    // The command's output is followed by its result, which is empty unless it failed.
    constexpr std::string_view success = "{}\n";
    if (bytes.size() != length + success.size() || !bytes.ends_with(success))
        throw Error(ErrorCode::Io, "the remote lists it but does not give it out");
    bytes.resize(length);
    return bytes;
}

void deleteLeftovers(const RemoteAddress& folder, const std::string& suffix) try {
    const ReadContext::Scope unstoppable({});
    for (const auto& named : list(folder, 1)) {
        if (named.first.ends_with(suffix))
            deleteFile(RemoteAddress(joinPath(folder.canonical(), named.first)));
    }
} catch (const Error&) {
    // The error that brought us here matters more.
    return;
}

Json transfer(const std::string& fromRoot, const std::string& from, const RemoteAddress& to) {
    // Otherwise a file of the same size and time is taken to be there already.
    return {{"srcFs", fromRoot},
            {"srcRemote", from},
            {"dstFs", to.fileSystem(largeReads)},
            {"dstRemote", to.inside},
            {"_config", {{"IgnoreTimes", true}}}};
}

/// A stop waits for the job's end, so that nothing more arrives afterwards.
void runJob(const RemoteAddress& address, Json parameters, std::uint64_t bytes, const Context& context) {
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
            context.throwIfStopped();
            if (stopped)
                throw Error(ErrorCode::Io, "timed out: the upload made no progress");
            throw explainFailure(address, textOf(status, "error"));
        }
        if (const auto count = callOnce(address, "core/stats", group).value("bytes", sent);
            std::exchange(sent, count) != count)
            lastNews = now;
        context.report(std::min(sent, bytes), bytes);
        // Before it sends, rclone reads the whole file for its checksum.
        const auto allowed = 5 * patience() + std::chrono::seconds(bytes / (20 * limits::mebibyte));
        if (!stopped && (context.stop.stop_requested() || now - lastNews > allowed)) {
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
        if (!path.starts_with(prefix) || !staysInside(path.substr(prefix.size())) || path.ends_with('/'))
            continue;
        // Some tools mark a folder with an empty object of the same name, which must not hide it.
        const auto [entry, isNew] = listing.emplace(path.substr(prefix.size()), infoOf(item));
        if (!isNew && entry->second.type == FileType::Regular && entry->second.size == 0)
            entry->second = infoOf(item);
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

bool showsLinks(const RemoteAddress& address) {
    const std::string name = address.root.substr(0, address.root.find(':'));
    if (address.kind != RemoteAddress::Kind::Named)
        return address.kind == RemoteAddress::Kind::Ssh;
    const std::string type = typeInEnvironment(name);
    return (type.empty() ? textOf(call(address, "config/get", {{"name", name}}), "type") : type) == "sftp";
}

Versioning versioningOf(const RemoteAddress& address) {
    if (!isObjectStore(address))
        return Versioning::None;
    const std::string bucket =
        address.kind == RemoteAddress::Kind::Bucket ? "" : address.inside.substr(0, address.inside.find('/'));
    try {
        const Json command{{"command", "versioning"}, {"fs", address.fileSystem() + bucket}};
        // A bucket whose versioning is suspended still keeps the versions that were written before.
        const std::string status = textOf(callOnce(address, "backend/command", command), "result");
        return isOneOf(status, {"Enabled", "Suspended"}) ? Versioning::KeepsVersions : Versioning::None;
    } catch (const Error&) {
        // The back end has no such command, or the credentials may not ask.
        return Versioning::Unknown;
    }
}

std::string readRange(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                      std::uint64_t length) try {
    const std::string root = file.fileSystem(length > limits::mebibyte / 2 ? largeReads : smallReads);
    HttpReply reply;
    int refusals = 0;
    withRetries(file, [&] {
        if (contains(file.inside, "\n")) {
            reply.body = readRangeByCommand(file, expected, offset, length);
            return;
        }
        reply = get(root, file.inside, offset, length);
        if (reply.status >= 300) {
            // Where a file cannot be opened, rclone does not say why.
            requireUnchanged(file, expected);
            if (reply.status == 404)
                throw Error(++refusals < 4 ? ErrorCode::Io : ErrorCode::Denied,
                            "the remote lists it but does not give it out; it may be archived, or not yours to read");
            throwFailure(file, reply);
        }
        requireSameVersion(file, expected, reply);
        if (reply.body.size() != length)
            throw Error(ErrorCode::Io, "the connection broke off");
    });
    return std::move(reply.body);
} catch (const Error& error) {
    noteFailure(error);
    throw;
}

void upload(const std::string& localPath, const RemoteAddress& target, bool needsTime, const Context& context) {
    const bool isStore = isObjectStore(target);
    const std::string suffix = fmt::format(".{:06x}.partial", nowNs() / 1000 % 0x1000000);
    // From 1.63 on, rclone itself writes under another name and then renames.
    const bool needsMove = !isStore && !isAtLeast(1, 63);
    const RemoteAddress first = needsMove ? RemoteAddress(target.canonical() + suffix) : target;
    const std::string local = canonicalPath(localPath);
    Json parameters = transfer(parentPath(local), std::string(fileName(local)), first);
    parameters["_config"]["PartialSuffix"] = suffix;
    if (needsTime)
        parameters["dstFs"] = first.fileSystem(std::string(largeReads).append(settingTimes));
    try {
        withRetries(target, [&] { runJob(target, parameters, fileInfo(local).size, context); });
    } catch (...) {
        if (!isStore)
            deleteLeftovers(target.parent(), suffix);
        throw;
    }
    if (needsMove)
        move(first, target);
}

std::int64_t folderTime(const RemoteAddress& folder) {
    const Json item = call(folder, "operations/stat", {{"opt", {{"dirsOnly", true}, {"noMimeType", true}}}})["item"];
    if (!item.is_object())
        throw Error(ErrorCode::NotFound, "no such file or folder", folder.typed);
    return parseTime(textOf(item, "ModTime"), "%Y-%m-%dT%H:%M:%S");
}

/// rclone has no call for this, but it gives a folder the time of an empty one that is copied over it.
void setFolderTime(const RemoteAddress& folder, std::int64_t nanoseconds) {
    const TemporaryFolder source;
    const std::string model = joinPath(source.path(), folder.name());
    createFolder(model);
    setModified(model, nanoseconds);
    const std::string parent = folder.fileSystem(settingTimes) + folder.parent().inside;
    call(folder, "sync/copy",
         {{"srcFs", canonicalPath(source.path())}, {"dstFs", parent}, {"createEmptySrcDirs", true}});
    if (folderTime(folder) != nanoseconds)
        throw Error(ErrorCode::Unsupported,
                    "its time cannot be set, which needs rclone 1.66 or later and a folder of your own", folder.typed);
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

void deleteEmptyFolder(const RemoteAddress& folder) try {
    // A named remote starts with its buckets, and no bucket is ever deleted.
    const bool isStore = isObjectStore(folder);
    const bool mayBeBucket = isStore && folder.kind == RemoteAddress::Kind::Named && !contains(folder.inside, "/");
    if (!folder.inside.empty() && !mayBeBucket)
        call(folder, "operations/rmdir", {{"fs", folder.fileSystem(isStore ? ",directory_markers=true" : smallReads)}});
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
}

} // namespace cairn::rclone
