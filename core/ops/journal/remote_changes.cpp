#include "core/ops/journal/remote_changes.h"

#include "core/base/error.h"
#include "core/base/read_context.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"
#include "core/storage/rclone/tree.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

using FolderTimes = std::map<std::string, std::int64_t>;

/// The times of the folders that must keep theirs. Each is first put back by a second and then restored, so that a host
/// which does not let times be set is found out before anything is lost.
FolderTimes folderTimesToKeep(const Transaction& transaction) try {
    FolderTimes times;
    for (const Change& change : transaction.changes) {
        const std::string folder = parentPath(change.target.path());
        if (!change.keepsFolderTime || times.contains(folder))
            continue;
        if (const auto time = remote::ownFolderTime(folder)) {
            const ReadContext::Scope unstoppable({});
            remote::setOwnFolderTime(folder, std::abs(*time - nanosecondsPerSecond));
            remote::setOwnFolderTime(folder, *time);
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
    const FileInfo old = fileInfo(path);
    if (old.type != FileType::Regular)
        return remote::upload(staged, path, context);
    const bool hasSameSize = fileInfo(staged).size == old.size;
    setModified(staged, old.modifiedNs + (hasSameSize ? nanosecondsPerSecond : 0));
    remote::uploadWithTime(staged, path, context);
}

void carryOutOne(const Change& change, const FolderTimes& folderTimes, const Context& context) {
    const std::string& path = change.target.path();
    const TemporaryFolder folder;
    const std::string staged = joinPath(folder.path(), fileName(path));
    if (change.stage)
        change.stage(staged, context);
    remote::forget(path);
    change.target.requireUnchanged();
    // Half of a folder checkpoint is of use to nobody.
    const ReadContext::Scope unstoppable({});
    const auto restoreFolderTime = [&] {
        if (const auto kept = folderTimes.find(parentPath(path)); kept != folderTimes.end())
            remote::setOwnFolderTime(kept->first, kept->second);
    };
    try {
        if (change.stage)
            replace(staged, path, context);
        else
            remote::deleteTree(path);
    } catch (...) {
        restoreFolderTime();
        throw;
    }
    restoreFolderTime();
}

} // namespace

void carryOutRemotely(const Transaction& transaction, const Context& context) {
    remote::listAhead(transaction.root);
    for (const Stamp& stamp : transaction.reliedOn)
        stamp.requireUnchanged();
    for (const Change& change : transaction.changes)
        change.target.requireUnchanged();
    const FolderTimes folderTimes = folderTimesToKeep(transaction);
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
            const bool isNew = fileInfo(upload.path).type == FileType::Missing;
            remote::upload(upload.localPath, upload.path, context);
            if (isNew)
                created.push_back(upload.path);
        }
    } catch (...) {
        const ReadContext::Scope unstoppable({});
        std::ranges::for_each(created, discardTree);
        throw;
    }
}

std::vector<std::string> remoteLinksBelow(const std::string& folder, const Context& context) {
    context.throwIfStopped();
    std::vector<std::string> found;
    const std::set<std::string> links = remote::linksIn(folder);
    for (const FolderEntry& entry : listFolder(folder).entries) {
        const std::string path = joinPath(folder, entry.name);
        if (links.contains(entry.name))
            found.push_back(path);
        else if (entry.type == FileType::Folder)
            std::ranges::move(remoteLinksBelow(path, context), std::back_inserter(found));
    }
    return found;
}

} // namespace cairn
