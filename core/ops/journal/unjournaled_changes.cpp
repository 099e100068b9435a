#include "core/ops/journal/unjournaled_changes.h"

#include "core/base/error.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

using FolderTimes = std::map<std::string, std::int64_t>;

/// The times of the folders that must keep theirs. Each is first put back by a second and then restored, so that a host
/// which does not let times be set is found out before anything is lost.
FolderTimes folderTimesToKeep(const Transaction& transaction, const Context& context) try {
    FileSystem& storage = fileSystemOf(transaction.root, context);
    FolderTimes times;
    for (const Change& change : transaction.changes) {
        const std::string folder = parentPath(change.target.path());
        if (!change.keepsFolderTime || times.contains(folder))
            continue;
        if (const auto time = storage.ownFolderTime(folder, context)) {
            storage.setOwnFolderTime(folder, std::abs(*time - nanosecondsPerSecond), context.unstoppable());
            storage.setOwnFolderTime(folder, *time, context.unstoppable());
            times.emplace(folder, *time);
        }
    }
    return times;
} catch (const Error& error) {
    throw Error(error.code(), error.cause() + "; trainers rotate checkpoints by that time, so nothing was changed",
                error.path());
}

/// A replacement keeps its original's time, as on a disk. One second more shows a change that left the size alone.
void replace(const std::string& staged, const std::string& path, const Context& context) {
    const FileInfo old = fileInfo(path, context.unstoppable());
    const bool keepsTime = old.type == FileType::Regular;
    if (keepsTime) {
        const bool hasSameSize = fileInfo(staged, context).size == old.size;
        setModified(staged, old.modifiedNs + (hasSameSize ? nanosecondsPerSecond : 0));
    }
    fileSystemOf(path, context).put(staged, path, keepsTime, context);
}

void carryOutOne(const Change& change, const FolderTimes& folderTimes, const Context& context) {
    const std::string& path = change.target.path();
    FileSystem& storage = fileSystemOf(path, context);
    const TemporaryFolder folder;
    const std::string staged = joinPath(folder.path(), fileName(path));
    if (change.stage)
        change.stage(staged, context);
    storage.forget(path);
    change.target.requireUnchanged(context);
    const auto restoreFolderTime = [&] {
        if (const auto kept = folderTimes.find(parentPath(path)); kept != folderTimes.end())
            storage.setOwnFolderTime(kept->first, kept->second, context.unstoppable());
    };
    try {
        // A deletion goes on to its end, since half of a folder checkpoint is of use to nobody.
        if (change.stage)
            replace(staged, path, context);
        else
            deleteTree(path, context.unstoppable());
    } catch (...) {
        restoreFolderTime();
        throw;
    }
    restoreFolderTime();
}

} // namespace

void carryOutUnjournaled(const Transaction& transaction, const Context& context) {
    fileSystemOf(transaction.root, context).listAhead(transaction.root, context);
    for (const Stamp& stamp : transaction.reliedOn)
        stamp.requireUnchanged(context);
    for (const Change& change : transaction.changes)
        change.target.requireUnchanged(context);
    const FolderTimes folderTimes = folderTimesToKeep(transaction, context);
    std::size_t done = 0;
    try {
        for (const Change& change : transaction.changes) {
            context.throwIfStopped();
            carryOutOne(change, folderTimes, context.silent());
            context.report(++done, transaction.changes.size());
        }
    } catch (const Error& error) {
        throw Error(error.code(),
                    fmt::format("{}; {} of the plan's {} changes were made, and the next may be half made",
                                error.cause(), done, transaction.changes.size()),
                    error.path());
    }
}

void uploadAll(std::span<const Upload> uploads, const Context& context) {
    std::vector<std::string> created;
    try {
        for (const Upload& upload : uploads) {
            context.throwIfStopped();
            const bool isNew = fileInfo(upload.path, context).type == FileType::Missing;
            moveReplacing(upload.localPath, upload.path, context);
            if (isNew)
                created.push_back(upload.path);
        }
    } catch (...) {
        for (const std::string& path : created)
            discardTree(path, context);
        throw;
    }
}

} // namespace cairn
