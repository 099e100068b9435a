#include "core/ops/remote_changes.h"

#include "core/io/error.h"
#include "core/io/file_changes.h"
#include "core/io/local_folders.h"
#include "core/io/path.h"
#include "core/io/read_context.h"
#include "core/io/remote/tree.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {

void carryOutRemotely(const Transaction& transaction, const Task& task) {
    remote::listAhead(transaction.root);
    for (const Stamp& stamp : transaction.reliedOn)
        stamp.requireUnchanged();
    for (const Change& change : transaction.changes)
        change.target.requireUnchanged();
    std::size_t done = 0;
    try {
        for (const Change& change : transaction.changes) {
            task.throwIfStopped();
            const std::string& path = change.target.path();
            const TemporaryFolder folder;
            const std::string staged = joinPath(folder.path(), fileName(path));
            if (change.stage)
                change.stage(staged, task.silent());
            remote::forget(path);
            change.target.requireUnchanged();
            // Half of a folder checkpoint is of use to nobody.
            const ReadContext::Scope unstoppable({});
            change.stage ? remote::upload(staged, path, task.silent()) : remote::deleteTree(path);
            task.report(++done, transaction.changes.size());
        }
    } catch (const Error& error) {
        throw Error(error.code(),
                    fmt::format("{}; {} of the plan's {} changes were made, and the next may be half made",
                                error.cause(), done, transaction.changes.size()),
                    error.path());
    }
}

void uploadAll(std::span<const Upload> uploads, const Task& task) {
    std::vector<std::string> created;
    try {
        for (const Upload& upload : uploads) {
            task.throwIfStopped();
            const bool isNew = fileInfo(upload.path).type == FileType::Missing;
            remote::upload(upload.localPath, upload.path, task);
            if (isNew)
                created.push_back(upload.path);
        }
    } catch (...) {
        const ReadContext::Scope unstoppable({});
        std::ranges::for_each(created, discardTree);
        throw;
    }
}

std::vector<std::string> remoteLinksBelow(const std::string& folder, const Task& task) {
    task.throwIfStopped();
    std::vector<std::string> found;
    const std::set<std::string> links = remote::linksIn(folder);
    for (const FolderEntry& entry : listFolder(folder).entries) {
        const std::string path = joinPath(folder, entry.name);
        if (links.contains(entry.name))
            found.push_back(path);
        else if (entry.type == FileType::Folder)
            std::ranges::move(remoteLinksBelow(path, task), std::back_inserter(found));
    }
    return found;
}

} // namespace cairn
