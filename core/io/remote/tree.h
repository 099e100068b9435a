#pragma once

#include "core/io/file_system.h"
#include "core/io/task.h"

#include <set>

/// Remote files and folders, as `file_system.h` and `file_changes.h` offer local ones. Listings are kept for half a
/// minute. Links are followed, and do not show.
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
void upload(const std::string& localPath, const std::string& path, const Task& task = {});
void move(const std::string& from, const std::string& to);
void deleteTree(const std::string& path);
bool deleteEmptyFolder(const std::string& path);

} // namespace cairn::remote
