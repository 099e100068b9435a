#include "core/ops/trash.h"

#include "core/io/display.h"
#include "core/io/error.h"
#include "core/io/file_changes.h"
#include "core/io/path.h"
#include "core/io/stamp.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cairn {
namespace {

std::vector<std::string> rootsBelow(const std::string& folder, const Task& task) {
    std::vector<std::string> roots;
    std::vector<std::string> pending{folder};
    while (!pending.empty()) {
        task.throwIfStopped();
        const std::string next = std::move(pending.back());
        pending.pop_back();
        try {
            for (const FolderEntry& entry : listFolder(next).entries) {
                if (entry.name == ".cairn")
                    roots.push_back(next);
                else if (entry.type == FileType::Folder && !entry.isLink)
                    pending.push_back(joinPath(next, entry.name));
            }
        } catch (const Error&) {
            if (next == folder)
                throw;
        }
    }
    return roots;
}

TrashEntry describe(const ChangeFolder& change) {
    TrashEntry entry{change, change.phase(), {"an unfinished change", fileInfo(change.path()).modifiedNs, {}, {}}};
    try {
        if (entry.phase != Phase::Staging)
            entry.journal = Journal::read(change.journal(entry.phase));
    } catch (const Error&) {
        entry.journal.title = "a change whose journal cannot be read";
    }
    FreedBytes freed;
    for (const std::string& name : listNames(change.path())) {
        if (!name.starts_with("journal."))
            freed.add(Stamp(joinPath(change.path(), name)));
    }
    entry.bytes = freed.total();
    return entry;
}

/// What lies in the change's folder tells how far the step got, so this can be repeated after any interruption.
void reverseStep(const ChangeFolder& change, std::size_t index, const JournalStep& step, UndoReport& report) {
    const std::string path = joinPath(change.root, step.path);
    const std::string original = change.trashed(index, step);
    if (step.kind != StepKind::Create && !entryInfo(original))
        return;
    requireInside(change.root, step.path);
    auto occupant = entryInfo(path);
    if (step.kind != StepKind::Remove && occupant && !entryInfo(change.staged(index)) &&
        occupant->file.type != FileType::Folder && occupant->file.size == step.newSize &&
        occupant->file.modifiedNs == step.newModifiedNs) {
        moveWithoutReplacing(path, change.staged(index));
        occupant.reset();
    }
    if (step.kind == StepKind::Create)
        return;
    if (occupant)
        return report.conflicts.push_back(path);
    if (!entryInfo(parentPath(path)))
        report.recreated.push_back(parentPath(path));
    createParents(change.root, step.path);
    moveWithoutReplacing(original, path);
    report.restored.push_back(path);
}

/// A folder in which something has been written since keeps its own time.
void restoreTime(const std::string& root, const FolderTime& folder, std::int64_t changeNs) {
    const std::string path = joinPath(root, folder.path);
    if (fileInfo(path).type != FileType::Folder)
        return;
    requireInside(root, joinPath(folder.path, "."));
    const auto isNewer = [&](const std::string& name) {
        const FileInfo inner = entryInfo(joinPath(path, name)).value_or(EntryInfo()).file;
        return inner.type != FileType::Folder && inner.modifiedNs > changeNs;
    };
    if (std::ranges::none_of(listNames(path), isNewer))
        setModified(joinPath(path, "."), folder.modifiedNs);
}

/// Undoing an older change first would not give the folder back, and undoing that one reaches outside it.
void refuseIfNewerAbove(const std::string& folder, std::int64_t timeNs) {
    const std::string inside = joinPath(canonicalPath(folder), "");
    for (const ChangeFolder& change : changesAbove(folder)) {
        const TrashEntry entry = describe(change);
        const auto touches = [&](const JournalStep& step) {
            return joinPath(change.root, step.path).starts_with(inside);
        };
        if (entry.phase != Phase::Purging && entry.journal.timeNs > timeNs &&
            std::ranges::any_of(entry.journal.steps, touches))
            throw Error(ErrorCode::Usage,
                        "its newest change was made from further up; run `cairn undo` on " + change.root, folder);
    }
}

std::vector<TrashEntry> reversibleIn(const std::string& folder, const Task& task) {
    std::vector<TrashEntry> entries = listTrash(folder, task);
    std::erase_if(entries, [](const TrashEntry& entry) { return entry.phase == Phase::Purging; });
    refuseIfNewerAbove(folder, entries.empty() ? 0 : entries.back().journal.timeNs);
    return entries;
}

} // namespace

std::string TrashEntry::summary() const {
    std::vector<std::string> parts{journal.title + (phase == Phase::Open ? " (interrupted)" : "")};
    for (const StepKind kind : {StepKind::Remove, StepKind::Replace, StepKind::Create}) {
        if (const auto count = std::ranges::count(journal.steps, kind, &JournalStep::kind); count > 0)
            parts.push_back(fmt::format("{} {}", count, pastTenseOf(kind)));
    }
    return fmt::format("{}, {}", fmt::join(parts, ", "), formatBytes(bytes));
}

std::vector<TrashEntry> listTrash(const std::string& folder, const Task& task) {
    std::vector<std::pair<std::int64_t, TrashEntry>> timed;
    for (const std::string& root : rootsBelow(folder, task)) {
        // Within one folder the numbers decide, whatever the clocks said.
        std::int64_t time = 0;
        for (const ChangeFolder& change : changesIn(root)) {
            TrashEntry entry = describe(change);
            time = std::max(time, entry.journal.timeNs);
            timed.emplace_back(time, std::move(entry));
        }
    }
    std::ranges::stable_sort(timed, {}, [](const auto& pair) { return pair.first; });
    std::vector<TrashEntry> entries;
    entries.reserve(timed.size());
    for (auto& pair : timed)
        entries.push_back(std::move(pair.second));
    return entries;
}

UndoReport reverse(const ChangeFolder& change) {
    const Phase phase = change.phase();
    const Journal journal = Journal::read(change.journal(phase));
    if (phase == Phase::Done)
        change.advance(Phase::Done, Phase::Open);
    UndoReport report{journal.title, {}, {}};
    for (std::size_t i = journal.steps.size(); i-- > 0;)
        reverseStep(change, i, journal.steps[i], report);
    std::ranges::reverse(report.restored);
    for (const FolderTime& folder : journal.folders) {
        restoreTime(change.root, folder, journal.timeNs);
        if (const std::string path = joinPath(change.root, folder.path); fileInfo(path).type == FileType::Folder)
            syncFolder(path);
    }
    change.advance(Phase::Open, report.conflicts.empty() ? Phase::Staging : Phase::Done);
    if (!report.conflicts.empty())
        return report;
    change.clearLitter();
    // Removing `.cairn` has touched the root again.
    if (const auto root = std::ranges::find(journal.folders, ".", &FolderTime::path); root != journal.folders.end())
        restoreTime(change.root, *root, journal.timeNs);
    return report;
}

void requireFinished(const ChangeFolder& change) {
    if (change.phase() == Phase::Open)
        throw Error(ErrorCode::Busy, "an earlier change here was interrupted; run `cairn undo` first", change.root);
}

std::optional<UndoReport> undo(const std::string& folder, const Task& task) {
    const FolderLock lock(folder);
    const std::vector<TrashEntry> entries = reversibleIn(folder, task);
    if (entries.empty()) {
        for (const std::string& root : rootsBelow(folder, task))
            deleteEmptyFolder(homeOf(root));
        return std::nullopt;
    }
    const TrashEntry& newest = entries.back();
    if (newest.phase != Phase::Staging)
        return reverse(newest.folder);
    newest.folder.clearLitter();
    return UndoReport{newest.journal.title, {}, {}};
}

std::optional<UndoReport> previewUndo(const std::string& folder, const Task& task) {
    const std::vector<TrashEntry> entries = reversibleIn(folder, task);
    if (entries.empty())
        return std::nullopt;
    UndoReport report{entries.back().journal.title, {}, {}};
    for (const JournalStep& step : entries.back().journal.steps) {
        if (step.kind != StepKind::Create)
            report.restored.push_back(joinPath(entries.back().folder.root, step.path));
    }
    return report;
}

std::uint64_t bytesIn(const std::vector<TrashEntry>& entries) {
    std::uint64_t total = 0;
    for (const TrashEntry& entry : entries)
        total += entry.bytes;
    return total;
}

std::vector<TrashEntry> purge(const std::string& folder, const Task& task) {
    const FolderLock lock(folder);
    std::vector<TrashEntry> entries = listTrash(folder, task);
    for (const TrashEntry& entry : entries)
        requireFinished(entry.folder);
    for (const TrashEntry& entry : entries) {
        task.throwIfStopped();
        task.report(static_cast<std::uint64_t>(&entry - entries.data()), entries.size());
        entry.folder.purge();
    }
    return entries;
}

std::vector<ChangeFolder> changesAbove(const std::string& folder) {
    std::vector<ChangeFolder> changes;
    for (std::string above = canonicalPath(folder); above.starts_with('/') && above != "/";) {
        above = parentPath(above);
        try {
            std::ranges::move(changesIn(above), std::back_inserter(changes));
        } catch (const Error&) {
            // Someone else's.
            continue;
        }
    }
    return changes;
}

} // namespace cairn
