/// Changing files on storage that has no trash, and so no journal.
#pragma once

#include "core/ops/journal/transaction.h"

namespace cairn {

/// One change after another, each after a fresh look at its target. An error or a stop leaves the earlier ones made.
/// Replaced files and slimmed folders keep their times, except on an object store, which has only those of uploads.
void carryOutUnjournaled(const Transaction& transaction, const Context& context);

struct Upload {
    std::string localPath;
    std::string path;
};
/// In order. After a failure or a stop, those that did not exist before are removed again.
void uploadAll(std::span<const Upload> uploads, const Context& context);

} // namespace cairn
