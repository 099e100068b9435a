/// Changing files on a remote, where there is no journal and no trash.
#pragma once

#include "core/ops/journal/transaction.h"

namespace cairn {

/// One change after another, each after a fresh look at its target. An error or a stop leaves the earlier ones made.
/// Replaced files and slimmed folders keep their times, except on an object store, which has only those of uploads.
void carryOutRemotely(const Transaction& transaction, const Context& context);

struct Upload {
    std::string localPath;
    std::string path;
};
/// In order. After a failure or a stop, those that did not exist before are removed again.
void uploadAll(std::span<const Upload> uploads, const Context& context);

/// Paths below a remote folder that are symbolic links. What they point to cannot be seen.
std::vector<std::string> remoteLinksBelow(const std::string& folder, const Context& context);

} // namespace cairn
