#include "core/ops/transaction.h"

#include "core/io/clock.h"
#include "core/io/error.h"
#include "core/io/file_changes.h"
#include "core/io/path.h"
#include "core/io/remote/address.h"
#include "core/io/text.h"
#include "core/ops/remote_changes.h"
#include "core/ops/trash.h"

#include <algorithm>

namespace cairn {
namespace {

std::string pathInRoot(const Transaction& transaction, const Change& change) {
    const std::string& path = change.target.path();
    const std::string prefix = joinPath(transaction.root, "");
    if (transaction.root == "." && !path.starts_with(prefix) && staysInside(path))
        return path;
    if (!path.starts_with(prefix) || path == prefix)
        throw Error(ErrorCode::Denied, "it lies outside " + transaction.root, path);
    return path.substr(prefix.size());
}

void requireAsPlanned(const Transaction& transaction) {
    for (const Stamp& stamp : transaction.reliedOn)
        stamp.requireUnchanged();
    for (const Change& change : transaction.changes) {
        requireInside(transaction.root, pathInRoot(transaction, change));
        change.target.requireUnchanged();
    }
}

ChangeFolder nextChangeFolder(const std::string& root) {
    std::ranges::for_each(changesAbove(root), requireFinished);
    ChangeFolder next{root, 1};
    for (const ChangeFolder& earlier : changesIn(root)) {
        requireFinished(earlier);
        if (earlier.phase() == Phase::Staging)
            earlier.clearLitter();
        next.number = earlier.number + 1;
    }
    return next;
}

/// A replacement keeps its original's time, by which trainers rotate. One second more tells tools that compare only
/// size and time of a change that left the size alone.
void inheritFrom(const Stamp& original, const std::string& staged) {
    const EntryInfo& old = original.entries().begin()->second;
    copyAccess(original.path(), staged);
    const bool hasSameSize = entryInfo(staged).value_or(EntryInfo()).file.size == old.file.size;
    setModified(staged, old.file.modifiedNs + (hasSameSize ? nanosecondsPerSecond : 0));
}

class Execution {
public:
    Execution(const Transaction& transaction, const Task& task)
        : transaction_(transaction), task_(task), folder_(nextChangeFolder(transaction.root)) {
        journal_.title = transaction.title;
        journal_.timeNs = nowNs();
        std::set<std::string> parents{"."};
        for (const Change& change : transaction.changes) {
            const StepKind kind = !change.stage                     ? StepKind::Remove
                                  : change.target.entries().empty() ? StepKind::Create
                                                                    : StepKind::Replace;
            journal_.steps.push_back({kind, pathInRoot(transaction, change)});
            parents.insert(parentPath(journal_.steps.back().path));
        }
        for (const std::string& parent : parents) {
            for (std::string inner = parent; inner != "."; inner = parentPath(inner))
                std::ranges::for_each(changesIn(joinPath(transaction.root, inner)), requireFinished);
        }
        for (const std::string& parent : parents)
            journal_.folders.push_back({parent, fileInfo(joinPath(transaction.root, parent)).modifiedNs});
    }

    ChangeFolder run() {
        try {
            stage();
            move();
            return folder_;
        } catch (const Error& error) {
            rollBack(error.what());
            throw Error(error.code(), error.cause() + "; nothing was changed", error.path());
        } catch (const Cancelled&) {
            rollBack("stopped");
            throw;
        }
    }

private:
    void stage() {
        createFolder(homeOf(folder_.root));
        if (!createFolder(folder_.path()))
            throw Error(ErrorCode::Busy, "another Cairn is changing this folder", folder_.root);
        ownsFolder_ = true;
        for (std::size_t i = 0; i < journal_.steps.size(); ++i) {
            const Change& change = transaction_.changes[i];
            JournalStep& step = journal_.steps[i];
            if (step.kind == StepKind::Remove)
                continue;
            task_.report(i, journal_.steps.size());
            change.stage(folder_.staged(i), journal_.steps.size() == 1 ? task_ : task_.silent());
            if (step.kind == StepKind::Replace)
                inheritFrom(change.target, folder_.staged(i));
            const FileInfo staged = entryInfo(folder_.staged(i)).value_or(EntryInfo()).file;
            step.newSize = staged.size;
            step.newModifiedNs = staged.modifiedNs;
        }
        writeNewFile(folder_.journal(Phase::Staging), journal_.text());
        syncFolder(homeOf(folder_.root));
        syncFolder(folder_.root);
        folder_.advance(Phase::Staging, Phase::Open);
    }

    void move() const {
        for (const Stamp& stamp : transaction_.reliedOn)
            stamp.requireUnchanged();
        for (std::size_t i = 0; i < journal_.steps.size(); ++i) {
            task_.throwIfStopped();
            const JournalStep& step = journal_.steps[i];
            const Stamp& target = transaction_.changes[i].target;
            requireInside(folder_.root, step.path);
            target.requireUnchanged();
            if (step.kind != StepKind::Create)
                moveWithoutReplacing(target.path(), folder_.trashed(i, step));
            if (step.kind != StepKind::Remove)
                moveWithoutReplacing(folder_.staged(i), target.path());
            if (transaction_.changes[i].keepsFolderTime)
                setModified(parentPath(target.path()),
                            std::ranges::find(journal_.folders, parentPath(step.path), &FolderTime::path)->modifiedNs);
        }
        for (const FolderTime& parent : journal_.folders)
            syncFolder(joinPath(folder_.root, parent.path));
        syncFolder(folder_.path());
        folder_.advance(Phase::Open, Phase::Done);
    }

    void rollBack(const std::string& cause) const {
        try {
            if (!ownsFolder_) {
                if (entryInfo(homeOf(folder_.root)))
                    deleteEmptyFolder(homeOf(folder_.root));
            } else if (folder_.phase() == Phase::Staging) {
                folder_.clearLitter();
            } else if (const UndoReport report = reverse(folder_); !report.conflicts.empty()) {
                throw Error(ErrorCode::Exists, "a newer file has taken its place", report.conflicts.front());
            }
        } catch (const Error& error) {
            throw Error(ErrorCode::Io, cause + ". Putting things back failed too (" + error.what() +
                                           "), but nothing is lost: run `cairn undo` on " + folder_.root);
        }
    }

    const Transaction& transaction_;
    const Task& task_;
    ChangeFolder folder_;
    Journal journal_;
    bool ownsFolder_ = false;
};

/// Deleting needs no space, and frees what the replacements then need.
void carryOutOnFullDisk(const Transaction& transaction, const Task& task) {
    requireAsPlanned(transaction);
    for (const Change& change : transaction.changes) {
        const std::string parent = parentPath(change.target.path());
        const std::int64_t time = fileInfo(parent).modifiedNs;
        if (change.stage)
            continue;
        change.target.requireUnchanged();
        deleteTree(change.target.path());
        if (change.keepsFolderTime)
            setModified(parent, time);
    }
    for (const Change& change : transaction.changes) {
        try {
            if (change.stage)
                Execution({transaction.root, transaction.title, {change}, {}}, task).run().purge();
        } catch (const Error& error) {
            if (error.code() != ErrorCode::NoSpace)
                throw;
            const bool hasChanged = &change != transaction.changes.data() ||
                                    std::ranges::any_of(transaction.changes, [](const Change& c) { return !c.stage; });
            throw Error(
                error.code(),
                "there is no room to rewrite it" +
                    std::string(hasChanged ? ", though the plan's removals and earlier rewrites were made" : "") +
                    "; free some space and run the command again",
                change.target.path());
        }
    }
}

} // namespace

void carryOut(const Transaction& transaction, const Task& task) {
    if (transaction.changes.empty())
        return;
    if (isRemote(transaction.root))
        throw Error(ErrorCode::Usage,
                    std::string("a remote has no trash, since most cannot rename without copying") +
                        (isOneOf(transaction.title, {"prune", "slim"}) ? "; --permanent applies the plan for good"
                                                                       : ", so nothing can be changed in place there"),
                    transaction.root);
    const FolderLock lock(transaction.root);
    requireAsPlanned(transaction);
    Execution(transaction, task).run();
}

void carryOutPermanently(const Transaction& transaction, const Task& task) {
    if (transaction.changes.empty())
        return;
    if (isRemote(transaction.root))
        return carryOutRemotely(transaction, task);
    const FolderLock lock(transaction.root);
    requireAsPlanned(transaction);
    std::optional<ChangeFolder> done;
    try {
        done = Execution(transaction, task).run();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NoSpace)
            throw;
        return carryOutOnFullDisk(transaction, task);
    }
    done->purge();
}

} // namespace cairn
