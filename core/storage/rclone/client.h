/// What Cairn asks of rclone, one request each, with retries and without caching.
#pragma once

#include "core/storage/file_system.h"
#include "core/storage/rclone/failures.h"
#include "core/storage/rclone/helper.h"

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <set>

namespace cairn::rclone {

/// By the path below the folder that was listed. Times are whole seconds, and folders have none.
using Listing = std::map<std::string, FileInfo>;

/// Safe from several threads at once.
class Client {
public:
    /// False too where rclone is not installed.
    bool hasRemote(const std::string& name, const Context& context);
    /// Throws `NotFound` for a folder that is absent, though object stores may call that one empty.
    Listing list(const RemoteAddress& folder, int depth, const Context& context, bool skipsLinks = false);
    /// Nothing for a folder.
    std::optional<FileInfo> describeFile(const RemoteAddress& file, const Context& context);
    /// Whether its folders are mere prefixes of its objects' names.
    bool isObjectStore(const RemoteAddress& address, const Context& context);
    /// Whether `skipsLinks` reaches it, which it does not through a remote that wraps another.
    bool showsLinks(const RemoteAddress& address, const Context& context);
    /// Only S3 can be asked.
    Versioning versioningOf(const RemoteAddress& address, const Context& context);
    /// Throws `Changed` where the file is no longer as `expected`.
    std::string readRange(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                          std::uint64_t length, const Context& context);
    /// Replaces what is there. The file appears whole or not at all. With `needsTime`, it gets the local file's time
    /// even on a host that is configured not to set times.
    void upload(const std::string& localPath, const RemoteAddress& target, bool needsTime, const Context& context);
    /// The time that the host itself keeps for a folder.
    std::int64_t folderTime(const RemoteAddress& folder, const Context& context);
    /// Throws where the time does not stick.
    void setFolderTime(const RemoteAddress& folder, std::int64_t nanoseconds, const Context& context);
    void move(const RemoteAddress& from, const RemoteAddress& to, const Context& context);
    void deleteFile(const RemoteAddress& file, const Context& context);
    /// On an object store, deletes the empty object that marks the folder, if there is one.
    void deleteEmptyFolder(const RemoteAddress& folder, const Context& context);

private:
    using Json = nlohmann::json;
    using Version = std::pair<int, int>;

    Version version(const Context& context);
    /// `slowness` multiplies how long a silence may last.
    Json callOnce(const RemoteAddress& address, std::string_view method, const Json& parameters, const Context& context,
                  int slowness = 1);
    Json call(const RemoteAddress& address, std::string_view method, Json parameters, const Context& context,
              int slowness = 1);
    void requireUnchanged(const RemoteAddress& file, const FileInfo& expected, const Context& context);
    void requireSameVersion(const RemoteAddress& file, const FileInfo& expected, const HttpReply& reply,
                            const Context& context);
    std::string readRangeByCommand(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset,
                                   std::uint64_t length, const Context& context);
    void deleteLeftovers(const RemoteAddress& folder, const std::string& suffix, const Context& context);
    void runJob(const RemoteAddress& address, Json parameters, std::uint64_t bytes, const Context& context);

    Helper helper_;
    Retries retries_;
    std::mutex mutex_;
    std::optional<Version> version_;
    /// The versions of files whose time, as a read gave it, has been checked against a listing.
    std::set<std::string> confirmed_;
};

} // namespace cairn::rclone
