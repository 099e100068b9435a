/// What the spelling of a path says about where it is. Nothing here reaches a network.
#pragma once

#include <string_view>

namespace cairn {

/// An s3://, gs://, az:// or sftp:// URL, or NAME:path where nothing on this machine has that name.
bool looksRemote(std::string_view path);
/// As in sftp://user:password@host, which is refused and must not be stored.
bool holdsPassword(std::string_view path);

} // namespace cairn
