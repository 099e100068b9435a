/// What Cairn asks of rclone, one request each, with retries and without caching.
#pragma once

#include "core/base/context.h"
#include "core/storage/file_system.h"
#include "core/storage/rclone/address.h"

#include <map>

namespace cairn::rclone {

/// By the path below the folder that was listed. Times are whole seconds, and folders have none.
using Listing = std::map<std::string, FileInfo>;

/// Throws `NotFound` for a folder that is absent, though object stores may call that one empty.
Listing list(const RemoteAddress& folder, int depth, bool skipsLinks = false);
/// Nothing for a folder.
std::optional<FileInfo> describeFile(const RemoteAddress& file);
/// Whether its folders are mere prefixes of its objects' names.
bool isObjectStore(const RemoteAddress& address);
/// Whether `skipsLinks` reaches it, which it does not through a remote that wraps another.
bool showsLinks(const RemoteAddress& address);

enum class Versioning : std::uint8_t { None, KeepsVersions, Unknown };
/// Whether what is deleted there goes on taking space. Only S3 can be asked.
Versioning versioningOf(const RemoteAddress& address);

/// Throws `Changed` where the file is no longer as `expected`.
std::string readRange(const RemoteAddress& file, const FileInfo& expected, std::uint64_t offset, std::uint64_t length);

/// Replaces what is there. The file appears whole or not at all. With `needsTime`, it gets the local file's time even
/// on a host that is configured not to set times.
void upload(const std::string& localPath, const RemoteAddress& target, bool needsTime, const Context& context);
/// The time that the host itself keeps for a folder.
std::int64_t folderTime(const RemoteAddress& folder);
/// Throws where the time does not stick.
void setFolderTime(const RemoteAddress& folder, std::int64_t nanoseconds);
void move(const RemoteAddress& from, const RemoteAddress& to);
void deleteFile(const RemoteAddress& file);
/// On an object store, deletes the empty object that marks the folder, if there is one.
void deleteEmptyFolder(const RemoteAddress& folder);

} // namespace cairn::rclone
