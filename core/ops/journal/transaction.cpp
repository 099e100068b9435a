#include "core/ops/journal/transaction.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/failure_text.h"
#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/journal/trash.h"
#include "core/ops/journal/trashed_item.h"
#include "core/ops/journal/unjournaled_changes.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/stop_signals.h"
#include "core/storage/path.h"

#include <algorithm>
#include <atomic>
#include <filesystem>

namespace cairn {
namespace {

constexpr std::size_t manyFiles = 32;

std::string pathInRoot(const Transaction& transaction, const Change& change) {
    const std::string& path = change.target.path();
    const std::string prefix = joinPath(transaction.root, "");
    if (transaction.root == "." && !path.starts_with(prefix) && staysInside(path))
        return path;
    if (!path.starts_with(prefix) || path == prefix)
        throw Error(ErrorCode::Denied, "it lies outside " + transaction.root, path);
    return path.substr(prefix.size());
}

void requireNoNewPin(const Transaction& transaction, const Context& context) {
    ScanCache cache;
    overlapWaits(transaction.changes.size(), [&](std::size_t i) {
        if (const std::string& path = transaction.changes[i].target.path(); transaction.sparesPins && !linkTarget(path))
            requireUnpinned(path, cache, context);
    });
}

void requireUnchanged(std::span<const Stamp> stamps, const Context& context) {
    overlapWaits(stamps.size(), [&](std::size_t i) { stamps[i].requireUnchanged(context); });
}

void requireAsPlanned(const Transaction& transaction, const Context& context) {
    requireNoNewPin(transaction, context);
    requireUnchanged(transaction.reliedOn, context);
    overlapWaits(transaction.changes.size(), [&](std::size_t i) {
        const Change& change = transaction.changes[i];
        requireInside(transaction.root, pathInRoot(transaction, change));
        requireOutsideSharedCache(change.target.path(), context);
        change.target.requireUnchanged(context);
    });
}

/// The way from a folder to one at or below it, or to a path that is given relative to that one.
std::string wayDown(const std::string& from, const std::string& to, const std::string& relative = ".") {
    const std::filesystem::path way =
        std::filesystem::path(canonicalPath(to, localOnly)).lexically_relative(canonicalPath(from, localOnly));
    std::string text = (way / relative).lexically_normal().string();
    if (text.ends_with('/'))
        text.pop_back();
    return text;
}

std::vector<OldEntry> oldEntriesOf(const Stamp& stamp) {
    std::vector<OldEntry> entries;
    for (const auto& [path, entry] : stamp.entries()) {
        OldEntry old{EntryKind::File, ".", entry.file.size, entry.file.modifiedNs};
        if (entry.isLink)
            old.kind = EntryKind::Link;
        else if (entry.file.type == FileType::Folder)
            old.kind = EntryKind::Folder;
        if (path != stamp.path())
            old.path = relativePath(path, stamp.path());
        entries.push_back(std::move(old));
    }
    return entries;
}

StepKind kindOf(const Change& change) {
    if (!change.stage)
        return StepKind::Remove;
    return change.target.entries().empty() ? StepKind::Create : StepKind::Replace;
}

ChangeFolder nextChangeFolder(const std::string& root) {
    std::ranges::for_each(changesAbove(root, localOnly), requireFinished);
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
    const bool hasSameSize = entryInfo(staged, localOnly).value_or(EntryInfo()).file.size == old.file.size;
    setModified(staged, old.file.modifiedNs + (hasSameSize ? nanosecondsPerSecond : 0));
}

class Execution {
public:
    /// `trashRoot` is the transaction's root, or a folder above it.
    Execution(const Transaction& transaction, const std::string& trashRoot, const Context& context)
        : transaction_(transaction), context_(context), folder_(nextChangeFolder(trashRoot)) {
        journal_.title = transaction.title;
        journal_.timeNs = nowNs();
        journal_.scope = wayDown(trashRoot, transaction.scope.empty() ? transaction.root : transaction.scope);
        std::set<std::string> parents{"."};
        std::set<std::string> passedFolders;
        for (const Change& change : transaction.changes) {
            const std::string path = wayDown(trashRoot, transaction.root, pathInRoot(transaction, change));
            journal_.steps.push_back({.kind = kindOf(change), .path = path, .oldEntries = oldEntriesOf(change.target)});
            parents.insert(parentPath(path));
            std::ranges::move(leadingFolders(path), std::inserter(passedFolders, passedFolders.end()));
        }
        for (const std::string& passed : passedFolders)
            std::ranges::for_each(changesIn(joinPath(trashRoot, passed)), requireFinished);
        for (const std::string& parent : parents)
            journal_.folders.push_back({parent, fileInfo(joinPath(trashRoot, parent), context).modifiedNs});
    }

    ChangeId id() const { return TrashEntry{folder_, Phase::Done, journal_}.id(); }

    ChangeFolder run() {
        try {
            stage();
            move();
            return folder_;
        } catch (const Error& error) {
            rollBack(error.what());
            throw Error(error.code(), error.cause() + "; nothing was changed", error.path(), error.advice());
        } catch (const std::exception& failure) {
            rollBack(describeFailure(failure).text);
            throw;
        }
    }

private:
    void stage() {
        if (!folder_.create())
            throw Error(ErrorCode::Busy, "another Cairn is changing this folder", folder_.root);
        ownsFolder_ = true;
        std::vector<std::size_t> written;
        for (std::size_t i = 0; i < journal_.steps.size(); ++i) {
            if (journal_.steps[i].kind != StepKind::Remove)
                written.push_back(i);
        }
        std::atomic<std::size_t> begun = 0;
        const auto stageOne = [&](std::size_t i, std::size_t) {
            context_.report(begun++, written.size());
            stageStep(written[i]);
        };
        // Most of the time of a small file goes into its sync, while a large one uses all the cores by itself.
        if (written.size() >= manyFiles) {
            parallelFor(written.size(), stageOne);
        } else {
            for (std::size_t i = 0; i < written.size(); ++i)
                stageOne(i, 0);
        }
        writeNewFile(folder_.journal(Phase::Staging), journal_.text());
        const std::string changes = parentPath(folder_.path());
        syncFolder(changes, context_);
        syncFolder(parentPath(changes), context_);
        syncFolder(folder_.root, context_);
        folder_.advance(Phase::Staging, Phase::Open);
    }

    void stageStep(std::size_t index) {
        const Change& change = transaction_.changes[index];
        JournalStep& step = journal_.steps[index];
        const std::string path = folder_.staged(index);
        change.stage(path, journal_.steps.size() == 1 ? context_ : context_.silent());
        if (step.kind == StepKind::Replace)
            inheritFrom(change.target, path);
        const FileInfo staged = entryInfo(path, context_).value_or(EntryInfo()).file;
        step.newSize = staged.size;
        step.newModifiedNs = staged.modifiedNs;
        step.newChecksum = contentChecksum(path, context_);
    }

    void checkAndMakeStep(std::size_t index) const {
        context_.throwIfStopped();
        const Change& change = transaction_.changes[index];
        requireInside(folder_.root, journal_.steps[index].path);
        change.target.requireUnchanged(context_);
        if (change.keepsFolderTime)
            keepingTimeOf(parentPath(change.target.path()), [&] { makeStep(index); });
        else
            makeStep(index);
    }

    /// The steps from `first` on that can be made in any order. A record is rewritten only after the removals before
    /// it.
    std::size_t countAlike(std::size_t first) const {
        std::size_t end = first;
        while (end < journal_.steps.size() && journal_.steps[end].kind == journal_.steps[first].kind &&
               !transaction_.changes[end].keepsFolderTime)
            ++end;
        return std::max<std::size_t>(end - first, 1);
    }

    void move() const {
        requireUnchanged(transaction_.reliedOn, context_);
        for (std::size_t first = 0; first < journal_.steps.size();) {
            const std::size_t count = countAlike(first);
            overlapWaits(count, [&](std::size_t i) { checkAndMakeStep(first + i); });
            first += count;
        }
        overlapWaits(journal_.folders.size(),
                     [&](std::size_t i) { syncFolder(joinPath(folder_.root, journal_.folders[i].path), context_); });
        syncFolder(folder_.path(), context_);
        folder_.advance(Phase::Open, Phase::Done);
    }

    void makeStep(std::size_t index) const {
        const JournalStep& step = journal_.steps[index];
        const std::string& path = transaction_.changes[index].target.path();
        const TrashedItem item(folder_, index, step);
        if (step.kind != StepKind::Create)
            moveWithoutReplacing(path, item.path(), context_);
        if (step.kind != StepKind::Remove)
            moveWithoutReplacing(folder_.staged(index), path, context_);
        item.takeApart();
    }

    void rollBack(const std::string& cause) const {
        try {
            if (!ownsFolder_) {
                deleteEmptyTrash(folder_.root);
            } else if (folder_.phase() == Phase::Staging) {
                folder_.clearLitter();
            } else if (const UndoReport report = reverse(folder_); !report.conflicts.empty()) {
                throw Error(ErrorCode::Exists, "a newer file has taken its place", report.conflicts.front());
            }
        } catch (const Error& error) {
            throw Error(ErrorCode::Io,
                        cause + ". Putting things back failed too (" + error.what() + "), but nothing is lost", {},
                        {Remedy::Undo, folder_.root});
        }
    }

    const Transaction& transaction_;
    const Context& context_;
    ChangeFolder folder_;
    Journal journal_;
    bool ownsFolder_ = false;
};

/// Deleting needs no trash and no space, and frees what the replacements then need.
void carryOutOneByOne(const Transaction& transaction, const Context& context) {
    requireAsPlanned(transaction, context);
    for (const Change& change : transaction.changes) {
        if (change.stage)
            continue;
        const auto remove = [&] { deleteTree(change.target.path(), context); };
        change.target.requireUnchanged(context);
        if (change.keepsFolderTime)
            keepingTimeOf(parentPath(change.target.path()), remove);
        else
            remove();
    }
    for (const Change& change : transaction.changes) {
        if (!change.stage)
            continue;
        try {
            const Transaction single{parentPath(change.target.path()), transaction.title, {change}};
            Execution(single, single.root, context).run().purge();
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

void deleteLocally(const Transaction& transaction, const Context& context) {
    const std::optional<std::string> trashRoot = hostForOwnFiles(transaction.root, context);
    const FolderLock lock(trashRoot.value_or(transaction.root));
    if (!trashRoot)
        return carryOutOneByOne(transaction, context);
    requireAsPlanned(transaction, context);
    ChangeFolder done;
    try {
        done = Execution(transaction, *trashRoot, context).run();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NoSpace)
            throw;
        return carryOutOneByOne(transaction, context);
    }
    done.purge();
}

} // namespace

Change writingOf(std::string text, Stamp target) {
    return {std::move(target),
            [content = std::move(text)](const std::string& staged, const Context&) { writeNewFile(staged, content); }};
}

std::optional<ChangeId> carryOut(const Transaction& transaction, const Context& context) {
    if (transaction.changes.empty())
        return std::nullopt;
    if (!capabilitiesOf(transaction.root, context).hasTrash) {
        const std::string cause = "a remote has no trash, since most cannot rename without copying";
        if (isOneOf(transaction.title, {"prune", "slim", "rm"}))
            throw Error(ErrorCode::Usage, cause, transaction.root, {Remedy::Permanent});
        throw Error(ErrorCode::Usage, cause + ", so nothing can be changed in place there", transaction.root);
    }
    const std::optional<std::string> trashRoot = hostForOwnFiles(transaction.root, context);
    if (!trashRoot)
        throw Error(
            ErrorCode::Usage,
            std::string(trainerGuarding(transaction.root, context)) +
                " would fail on a trash in this folder, and the one above is on another file system or read-only",
            transaction.root, {Remedy::PermanentOrCopy});
    const FolderLock lock(*trashRoot);
    const CleanupPending cleanup;
    requireAsPlanned(transaction, context);
    Execution execution(transaction, *trashRoot, context);
    execution.run();
    return execution.id();
}

std::optional<ChangeId> carryOutPermanently(const Transaction& transaction, const Context& context) {
    if (transaction.changes.empty())
        return std::nullopt;
    const CleanupPending cleanup;
    if (capabilitiesOf(transaction.root, context).hasTrash) {
        deleteLocally(transaction, context);
    } else {
        requireNoNewPin(transaction, context);
        carryOutUnjournaled(transaction, context);
    }
    return std::nullopt;
}

} // namespace cairn
