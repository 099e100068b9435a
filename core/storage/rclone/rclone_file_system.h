/// Object stores and SFTP hosts as a `FileSystem`.
#pragma once

#include "core/storage/file_system.h"

namespace cairn::rclone {

/// Listings are kept for half a minute. Links are followed, and only a dangling one shows as a link. A folder's time is
/// that of its newest file, with a fraction of a second that changes whenever its listing does.
std::shared_ptr<FileSystem> makeFileSystem();

} // namespace cairn::rclone
