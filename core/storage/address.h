/// How remote paths are spelled: s3://, gs://, az://, sftp:// and ssh:// URLs, and NAME:path for the user's rclone
/// remotes. Nothing here reaches a network.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

/// One of those URLs, or NAME:path where nothing on this machine has that name.
bool looksRemote(std::string_view path);
/// As in sftp://user:password@host, which is refused and must not be stored.
bool holdsPassword(std::string_view path);

/// "ssh://user@host" of a path on a machine that runs Cairn itself, and "" of any other.
std::string_view hostRootOf(std::string_view path);

/// "a/b" of "s3://bucket/a/./b", for laying out copies of remote files in a folder.
std::string pathBelowRoot(const std::string& path);

// The rest is for core/storage.

/// "s3" of "s3://bucket", and "NAME" of "NAME:path"; "" for any other spelling.
std::string_view remoteNameOf(std::string_view path);
bool isUrl(std::string_view path);
/// Whether it is a URL of S3, Google Cloud Storage or Azure.
bool isInBucket(std::string_view path);
/// The bucket or the host of a URL.
std::string_view authorityOf(std::string_view url);
/// Whether a name has only letters, digits and these marks, and could not pass for an option.
bool isMadeOf(std::string_view name, std::string_view marks);

/// From now on, NAME:path splits after its colon. A file's own name can have a colon too, so spelling alone cannot
/// tell. Like a variable of the environment, this is a fact about the user's machine, and holds for the whole process.
void acceptRemoteName(std::string_view name);
/// The length of "s3://bucket", or of "NAME:" where that name has been accepted; 0 for a local path.
std::size_t remoteRootLength(std::string_view path);
/// Throws for a path with a remote root.
void requireLocal(std::string_view path);

} // namespace cairn
