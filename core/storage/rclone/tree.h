/// Remote files and folders, as `file_system.h` and `file_changes.h` offer local ones. Listings are kept for half a
/// minute. Links are followed, and only a dangling one shows as a link.
#pragma once

#include "core/base/context.h"
#include "core/storage/file_system.h"

#include <set>

namespace cairn::remote {

/// A folder's time is that of its newest file, with a fraction of a second that changes whenever its listing does.
FileInfo fileInfo(const std::string& path);
FolderListing listFolder(const std::string& path);
OpenFile openFile(const std::string& path);
/// The names in a folder that are symbolic links. Throws where that cannot be known.
std::set<std::string> linksIn(const std::string& folder);

/// Lists all that lies below a path anew, in as few requests as the back end allows.
void listAhead(const std::string& path);
/// The next question about the path, or anything above or below it, goes to the server.
void forget(const std::string& path);

/// Replaces what is there. The file appears whole or not at all.
void upload(const std::string& localPath, const std::string& path, const Context& context = {});
/// The same, and the file gets the local one's time, where the remote keeps times other than those of uploads.
void uploadWithTime(const std::string& localPath, const std::string& path, const Context& context);
/// The time that programs on the host see for a folder. Nothing on an object store, whose folders have none.
std::optional<std::int64_t> ownFolderTime(const std::string& path);
/// In whole seconds. Throws where the host does not take it.
void setOwnFolderTime(const std::string& path, std::int64_t nanoseconds);
void move(const std::string& from, const std::string& to);
void deleteTree(const std::string& path);
bool deleteEmptyFolder(const std::string& path);

} // namespace cairn::remote
