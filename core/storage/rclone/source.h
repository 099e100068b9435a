#pragma once

#include "core/storage/file_system.h"
#include "core/storage/rclone/address.h"

namespace cairn::remote {

/// Reads in blocks of 64 KiB that all threads share. Neighbouring blocks come in one request, several requests run at
/// once, and a read that goes straight on is run ahead of. It throws `Changed` once the file is no longer as `info`
/// says.
SourcePtr openSource(const RemoteAddress& address, const FileInfo& info);
/// For a file that Cairn has changed itself, since a time in whole seconds may not show that.
void forgetBytes(const RemoteAddress& address);
/// Drops the bytes that are in memory, so that a job which decides something reads every file anew.
void forgetFetchedBytes();

} // namespace cairn::remote
