#include "core/storage/rclone/client.h"

#include "core/base/clock.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/local/process.h"
#include "core/storage/path.h"
#include "core/storage/rclone/failures.h"
#include "core/storage/rclone/helper.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <ctime>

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

[[noreturn]] void throwFailure(const RemoteAddress& address, const HttpReply& reply, const Context& context) {
    const std::string message = textOf(parsed(reply), "error");
    throw explainFailure(address, message.empty() ? trimmed(reply.body) : message, context);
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

} // namespace

bool Client::hasRemote(const std::string& name, const Context& context) {
    if (!findProgram("rclone"))
        return false;
    if (!typeInEnvironment(name).empty())
        return true;
    const Json names = parsed(helper_.post("config/listremotes", "{}", patience(), context))["remotes"];
    return std::find(names.begin(), names.end(), name) != names.end();
}

Client::Version Client::version(const Context& context) {
    const std::lock_guard lock(mutex_);
    if (!version_) {
        const Json reply = parsed(helper_.post("core/version", "{}", patience(), context));
        version_ = {reply.value("/decomposed/0"_json_pointer, 0), reply.value("/decomposed/1"_json_pointer, 0)};
    }
    return *version_;
}

Json Client::callOnce(const RemoteAddress& address, std::string_view method, const Json& parameters,
                      const Context& context, int slowness) {
    if (address.kind == RemoteAddress::Kind::Ssh && version(context) < Version(1, 64))
        throw Error(ErrorCode::Unsupported, "sftp:// needs rclone 1.64 or later, which can go through ssh; this one "
                                            "takes NAME:path for a remote from `rclone config`");
    const HttpReply reply = helper_.post(method, jsonText(parameters), slowness * patience(), context);
    if (reply.status != 200)
        throwFailure(address, reply, context);
    return parsed(reply);
}

Json Client::call(const RemoteAddress& address, std::string_view method, Json parameters, const Context& context,
                  int slowness) {
    parameters.emplace("fs", address.fileSystem(smallReads));
    parameters.emplace("remote", address.inside);
    Json result;
    retries_.run(
        address, [&] { result = callOnce(address, method, parameters, context, slowness); }, context);
    return result;
}

void Client::requireUnchanged(const RemoteAddress& file, const FileInfo& expected, const Context& context) {
    const auto matches = [&](const FileInfo& now) {
        return now.size == expected.size && now.modifiedNs == expected.modifiedNs;
    };
    const std::optional<FileInfo> now = describeFile(file, context);
    if (!now || now->size != expected.size)
        throwChanged();
    if (matches(*now))
        return;
    const Listing folder = list(file.parent(), 1, context);
    if (const auto found = folder.find(file.name()); found == folder.end() || !matches(found->second))
        throwChanged();
}

/// Some servers give another time with a file than in their listings, and old versions of rclone give none.
void Client::requireSameVersion(const RemoteAddress& file, const FileInfo& expected, const HttpReply& reply,
                                const Context& context) {
    const std::string_view range = reply.contentRange;
    if (parseInteger(range.substr(range.find('/') + 1)) != static_cast<std::int64_t>(expected.size))
        throwChanged();
    const std::string& time = reply.lastModified;
    if (!time.empty() && parseTime(time, "%a, %d %b %Y %H:%M:%S") == expected.modifiedNs)
        return;
    const std::string seen = fmt::format("{} {} {}", file.canonical(), expected.modifiedNs, time);
    std::unique_lock lock(mutex_);
    if (!time.empty() && confirmed_.contains(seen))
        return;
    lock.unlock();
    requireUnchanged(file, expected, context);
    lock.lock();
    confirmed_.insert(seen);
}

/// The helper's URLs cannot hold a newline, so such a file is read by a command that the helper runs.
std::string Client::readRangeByCommand(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                                       std::uint64_t length, const Context& context) {
    const Json arguments{fmt::format("--offset={}", offset), fmt::format("--count={}", length), "--ask-password=false",
                         "--", file.fileSystem() + file.inside};
    const Json command{{"command", "cat"}, {"arg", arguments}, {"returnType", "STREAM_ONLY_STDOUT"}};
    std::string bytes = helper_.post("core/command", jsonText(command), patience(), context).body;
    requireUnchanged(file, expected, context);
    // The command's output is followed by its result, which is empty unless it failed.
    constexpr std::string_view success = "{}\n";
    if (bytes.size() != length + success.size() || !bytes.ends_with(success))
        throw Error(ErrorCode::Io, "the remote lists it but does not give it out");
    bytes.resize(length);
    return bytes;
}

void Client::deleteLeftovers(const RemoteAddress& folder, const std::string& suffix, const Context& context) try {
    for (const auto& named : list(folder, 1, context)) {
        if (named.first.ends_with(suffix))
            deleteFile(RemoteAddress(joinPath(folder.canonical(), named.first)), context);
    }
} catch (const Error&) {
    // The error that brought us here matters more.
    return;
}

/// A stop waits for the job's end, so that nothing more arrives afterwards.
void Client::runJob(const RemoteAddress& address, Json parameters, std::uint64_t bytes, const Context& context) {
    const Context unstoppable = context.unstoppable();
    parameters["_async"] = true;
    const int id = callOnce(address, "operations/copyfile", parameters, unstoppable).value("jobid", 0);
    const Json job{{"jobid", id}};
    const Json group{{"group", fmt::format("job/{}", id)}};
    // Before it sends, rclone reads the whole file for its checksum.
    const auto longestStall = 5 * patience() + std::chrono::seconds(bytes / (20 * limits::mebibyte));
    std::uint64_t sent = 0;
    auto lastNews = std::chrono::steady_clock::now();
    std::optional<std::chrono::steady_clock::time_point> stopped;
    for (auto rest = 4ms;; rest = std::min(2 * rest, 100ms)) {
        const Json status = callOnce(address, "job/status", job, unstoppable);
        const auto now = std::chrono::steady_clock::now();
        if (status.value("success", false))
            return;
        if (status.value("finished", false) || (stopped && now - *stopped > 10s)) {
            context.throwIfStopped();
            if (stopped)
                throw Error(ErrorCode::Io, "timed out: the upload made no progress");
            throw explainFailure(address, textOf(status, "error"), unstoppable);
        }
        const std::uint64_t count = callOnce(address, "core/stats", group, unstoppable).value("bytes", sent);
        if (count != sent)
            lastNews = now;
        sent = count;
        context.report(std::min(sent, bytes), bytes);
        if (!stopped && (context.stop.stop_requested() || now - lastNews > longestStall)) {
            stopped = now;
            callOnce(address, "job/stop", job, unstoppable);
        }
        pause(rest, unstoppable);
    }
}

Listing Client::list(const RemoteAddress& folder, int depth, const Context& context, bool skipsLinks) {
    Json parameters{{"opt", {{"recurse", depth > 1}, {"noMimeType", true}}}, {"_config", {{"MaxDepth", depth}}}};
    // An object store lists a whole tree a thousand objects at a time, unless it is given a depth.
    if (depth > 1 && isObjectStore(folder, context))
        parameters.erase("_config");
    if (skipsLinks)
        parameters["fs"] = folder.fileSystem(",skip_links=true");
    const Json reply = call(folder, "operations/list", parameters, context, 10);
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

std::optional<FileInfo> Client::describeFile(const RemoteAddress& file, const Context& context) try {
    const Json item =
        call(file, "operations/stat", {{"opt", {{"filesOnly", true}, {"noMimeType", true}}}}, context)["item"];
    return item.is_object() && infoOf(item).type == FileType::Regular ? std::optional(infoOf(item)) : std::nullopt;
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
    return std::nullopt;
}

bool Client::isObjectStore(const RemoteAddress& address, const Context& context) {
    return address.kind == RemoteAddress::Kind::Named ? call(address, "operations/fsinfo", Json::object(), context)
                                                            .value("/Features/BucketBased"_json_pointer, false)
                                                      : address.kind == RemoteAddress::Kind::Bucket;
}

bool Client::showsLinks(const RemoteAddress& address, const Context& context) {
    const std::string name = address.root.substr(0, address.root.find(':'));
    if (address.kind != RemoteAddress::Kind::Named)
        return address.kind == RemoteAddress::Kind::Ssh;
    const std::string type = typeInEnvironment(name);
    return (type.empty() ? textOf(call(address, "config/get", {{"name", name}}, context), "type") : type) == "sftp";
}

Versioning Client::versioningOf(const RemoteAddress& address, const Context& context) {
    if (!isObjectStore(address, context))
        return Versioning::None;
    const std::string bucket =
        address.kind == RemoteAddress::Kind::Bucket ? "" : address.inside.substr(0, address.inside.find('/'));
    try {
        const Json command{{"command", "versioning"}, {"fs", address.fileSystem() + bucket}};
        // A bucket whose versioning is suspended still keeps the versions that were written before.
        const std::string status = textOf(callOnce(address, "backend/command", command, context), "result");
        return isOneOf(status, {"Enabled", "Suspended"}) ? Versioning::KeepsVersions : Versioning::None;
    } catch (const Error&) {
        // The back end has no such command, or the credentials may not ask.
        return Versioning::Unknown;
    }
}

std::string Client::readRange(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                              std::uint64_t length, const Context& context) {
    const std::string root = file.fileSystem(length > limits::mebibyte / 2 ? largeReads : smallReads);
    HttpReply reply;
    int refusals = 0;
    const auto attempt = [&] {
        if (contains(file.inside, "\n")) {
            reply.body = readRangeByCommand(file, expected, offset, length, context);
            return;
        }
        reply = helper_.get(root, file.inside, offset, length, context);
        if (reply.status >= 300) {
            // Where a file cannot be opened, rclone does not say why.
            requireUnchanged(file, expected, context);
            if (reply.status == 404)
                throw Error(++refusals < 4 ? ErrorCode::Io : ErrorCode::Denied,
                            "the remote lists it but does not give it out; it may be archived, or not yours to read");
            throwFailure(file, reply, context);
        }
        requireSameVersion(file, expected, reply, context);
        if (reply.body.size() != length)
            throw Error(ErrorCode::Io, "the connection broke off");
    };
    retries_.run(file, attempt, context);
    return std::move(reply.body);
}

void Client::upload(const std::string& localPath, const RemoteAddress& target, bool needsTime, const Context& context) {
    const bool isStore = isObjectStore(target, context);
    const std::string suffix = fmt::format(".{:06x}.partial", nowNs() / 1000 % 0x1000000);
    // From 1.63 on, rclone itself writes under another name and then renames.
    const bool needsMove = !isStore && version(context) < Version(1, 63);
    const RemoteAddress first = needsMove ? RemoteAddress(target.canonical() + suffix) : target;
    const std::string local = canonicalPath(localPath, localOnly);
    Json parameters = transfer(parentPath(local), std::string(fileName(local)), first);
    parameters["_config"]["PartialSuffix"] = suffix;
    if (needsTime)
        parameters["dstFs"] = first.fileSystem(std::string(largeReads).append(settingTimes));
    try {
        retries_.run(
            target, [&] { runJob(target, parameters, fileInfo(local, localOnly).size, context); }, context);
    } catch (...) {
        if (!isStore)
            deleteLeftovers(target.parent(), suffix, context.unstoppable());
        throw;
    }
    if (needsMove)
        move(first, target, context.unstoppable());
}

std::int64_t Client::folderTime(const RemoteAddress& folder, const Context& context) {
    const Json item =
        call(folder, "operations/stat", {{"opt", {{"dirsOnly", true}, {"noMimeType", true}}}}, context)["item"];
    if (!item.is_object())
        throw Error(ErrorCode::NotFound, "no such file or folder", folder.typed);
    return parseTime(textOf(item, "ModTime"), "%Y-%m-%dT%H:%M:%S");
}

/// rclone has no call for this, but it gives a folder the time of an empty one that is copied over it.
void Client::setFolderTime(const RemoteAddress& folder, std::int64_t nanoseconds, const Context& context) {
    const TemporaryFolder source;
    const std::string model = joinPath(source.path(), folder.name());
    createFolder(model, localOnly);
    setModified(model, nanoseconds);
    const std::string parent = folder.fileSystem(settingTimes) + folder.parent().inside;
    call(folder, "sync/copy",
         {{"srcFs", canonicalPath(source.path(), localOnly)}, {"dstFs", parent}, {"createEmptySrcDirs", true}},
         context);
    if (folderTime(folder, context) != nanoseconds)
        throw Error(ErrorCode::Unsupported,
                    "its time cannot be set, which needs rclone 1.66 or later and a folder of your own", folder.typed);
}

void Client::move(const RemoteAddress& from, const RemoteAddress& to, const Context& context) {
    call(from, "operations/movefile", transfer(from.fileSystem(largeReads), from.inside, to), context, 10);
}

void Client::deleteFile(const RemoteAddress& file, const Context& context) try {
    call(file, "operations/deletefile", Json::object(), context);
} catch (const Error& error) {
    // The answer to an attempt that worked can have been lost.
    if (error.code() != ErrorCode::NotFound)
        throw;
}

void Client::deleteEmptyFolder(const RemoteAddress& folder, const Context& context) try {
    // A named remote starts with its buckets, and no bucket is ever deleted.
    const bool isStore = isObjectStore(folder, context);
    const bool mayBeBucket = isStore && folder.kind == RemoteAddress::Kind::Named && !contains(folder.inside, "/");
    if (!folder.inside.empty() && !mayBeBucket)
        call(folder, "operations/rmdir", {{"fs", folder.fileSystem(isStore ? ",directory_markers=true" : smallReads)}},
             context);
} catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound)
        throw;
}

} // namespace cairn::rclone
