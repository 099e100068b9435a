/// Reading a remote file as a `ByteSource`.
#pragma once

#include "core/storage/rclone/pieces.h"

#include <functional>

namespace cairn::rclone {

/// Reads in blocks that all threads share. Neighbouring blocks come in one request, several requests run at once, and a
/// read that goes straight on is run ahead of. Once the file is no longer as `info` says, it calls `onChanged` and
/// throws `Changed`.
SourcePtr openSource(const RemoteAddress& address, const FileInfo& info, Pieces& pieces, Index& index,
                     std::function<void()> onChanged, const Context& context);
/// The name under which `Pieces` and `Index` know a file.
std::string identityOf(const RemoteAddress& address);

} // namespace cairn::rclone
