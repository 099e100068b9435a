#include "core/ops/journal/trash.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/stop_signals.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"
#include "core/storage/stamp.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cairn {
namespace {

std::vector<std::string> rootsBelow(const std::string& folder, const Context& context) {
    std::vector<std::string> roots;
    if (!capabilitiesOf(folder, context).hasTrash)
        return roots;
    std::vector<std::string> pending{folder};
    while (!pending.empty()) {
        context.throwIfStopped();
        const std::string next = std::move(pending.back());
        pending.pop_back();
        try {
            for (const FolderEntry& entry : listFolder(next, context).entries) {
                if (entry.name == trashName)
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

/// Without its size, which takes a look at every file.
TrashEntry readEntry(const ChangeFolder& change) {
    TrashEntry entry{change, change.phase(), {"an unfinished change", fileInfo(change.path(), localOnly).modifiedNs}};
    try {
        if (entry.phase != Phase::Staging)
            entry.journal = Journal::read(change.journal(entry.phase));
    } catch (const Error&) {
        entry.journal.title = "a change whose journal cannot be read";
    }
    return entry;
}

std::uint64_t bytesOf(const ChangeFolder& change) {
    FreedBytes freed;
    for (const std::string& name : listNames(change.path(), localOnly)) {
        if (!name.starts_with("journal."))
            freed.add(Stamp(joinPath(change.path(), name), localOnly));
    }
    return freed.total();
}

/// `relative` starts from the root of the change's trash.
bool liesIn(const std::string& folder, const ChangeFolder& change, const std::string& relative) {
    const std::string path = joinPath(canonicalPath(change.root, localOnly), relative);
    return isAtOrBelow(path, canonicalPath(folder, localOnly));
}

/// For a change in a trash above the folder. One that has no journal yet is judged by where its litter lies.
bool wasMadeOn(const std::string& folder, const TrashEntry& entry, const Context& context) {
    if (entry.phase == Phase::Staging)
        return hostForOwnFiles(folder, context) == entry.folder.root;
    return liesIn(folder, entry.folder, entry.journal.scope);
}

/// Within one trash the numbers decide, whatever the clocks said.
void sortByAge(std::vector<TrashEntry>& entries) {
    std::map<std::string, std::int64_t> latestInRoot;
    std::multimap<std::int64_t, TrashEntry> byTime;
    for (TrashEntry& entry : entries) {
        std::int64_t& latest = latestInRoot[entry.folder.root];
        latest = std::max(latest, entry.journal.timeNs);
        byTime.emplace(latest, std::move(entry));
    }
    entries.clear();
    for (auto& [time, entry] : byTime)
        entries.push_back(std::move(entry));
}

/// The changes that were made on the folder or below it, oldest first, and those that were made from further up.
struct Survey {
    std::vector<TrashEntry> own;
    std::vector<TrashEntry> above;

    Survey(const std::string& folder, const Context& context) {
        for (const std::string& root : rootsBelow(folder, context))
            std::ranges::transform(changesIn(root), std::back_inserter(own), readEntry);
        for (const ChangeFolder& change : changesAbove(folder, context)) {
            TrashEntry entry = readEntry(change);
            if (wasMadeOn(folder, entry, context))
                own.push_back(std::move(entry));
            else
                above.push_back(std::move(entry));
        }
        sortByAge(own);
    }
};

/// Undoing an older change first would not give the folder back, and undoing that one reaches outside it.
void refuseIfNewerAbove(const std::string& folder, const Survey& survey, const TrashEntry* next) {
    for (const TrashEntry& entry : survey.above) {
        const bool stands = entry.phase == Phase::Open || entry.phase == Phase::Done;
        const bool isNewer = next == nullptr || entry.journal.timeNs > next->journal.timeNs;
        const auto touches = [&](const JournalStep& step) { return liesIn(folder, entry.folder, step.path); };
        if (stands && isNewer && std::ranges::any_of(entry.journal.steps, touches))
            throw Error(ErrorCode::Usage, "its newest change was made from further up", folder,
                        {Remedy::Undo, entry.id().folder});
    }
}

ClaimedPaths claimsAfter(const TrashEntry& chosen, const Survey& survey) {
    ClaimedPaths claimed;
    for (auto newest = survey.own.rbegin(); newest != survey.own.rend(); ++newest) {
        const TrashEntry& entry = *newest;
        if (&entry == &chosen)
            break;
        if (entry.phase != Phase::Purging)
            addClaims(entry.folder, entry.journal, claimed);
    }
    for (const TrashEntry& entry : survey.above) {
        if (entry.phase != Phase::Purging && entry.journal.timeNs > chosen.journal.timeNs)
            addClaims(entry.folder, entry.journal, claimed);
    }
    return claimed;
}

std::vector<std::string> conflictsAfter(const TrashEntry& chosen, const Survey& survey) {
    std::vector<std::string> paths;
    for (auto newest = survey.own.rbegin(); newest != survey.own.rend(); ++newest) {
        const TrashEntry& entry = *newest;
        if (&entry == &chosen)
            break;
        if (entry.phase == Phase::Blocked)
            std::ranges::move(previewReversal(entry.folder).conflicts, std::back_inserter(paths));
    }
    return paths;
}

enum class Undoing : std::uint8_t { Preview, Apply };

UndoReport undoEntry(const TrashEntry& entry, const Survey& survey, Undoing undoing) {
    if (entry.phase == Phase::Staging) {
        if (undoing == Undoing::Apply)
            entry.folder.clearLitter();
        return {entry.journal.title};
    }
    const CleanupPending cleanup;
    std::vector<std::string> waiting = conflictsAfter(entry, survey);
    const ClaimedPaths claimed = claimsAfter(entry, survey);
    UndoReport report =
        undoing == Undoing::Apply ? reverse(entry.folder, claimed) : previewReversal(entry.folder, claimed);
    report.waiting = std::move(waiting);
    return report;
}

std::optional<UndoReport> undoNext(const std::string& folder, Undoing undoing, const Context& context) {
    const Survey survey(folder, context);
    const TrashEntry* next = nextToUndo(survey.own);
    refuseIfNewerAbove(folder, survey, next);
    if (next == nullptr)
        return std::nullopt;
    return undoEntry(*next, survey, undoing);
}

FolderLock lockTrash(const std::string& folder, const Context& context) {
    if (!capabilitiesOf(folder, context).hasTrash)
        throw Error(ErrorCode::Usage, "this works only on a folder of this machine, not on a remote", folder);
    return FolderLock(folder);
}

/// A process that was killed can leave a trash with nothing in it.
void deleteEmptyTrashes(const std::string& folder, const Context& context) {
    std::ranges::for_each(rootsBelow(folder, context), deleteEmptyTrash);
    if (const auto host = hostForOwnFiles(folder, context); host && host != folder)
        deleteEmptyTrash(*host);
}

} // namespace

ChangeId TrashEntry::id() const {
    return {journal.scope == "." ? folder.root : joinPath(folder.root, journal.scope), folder.root, folder.number,
            journal.timeNs};
}

std::string TrashEntry::summary() const {
    std::vector<std::string> parts{journal.title};
    if (phase == Phase::Open)
        parts.front() += " (interrupted)";
    else if (phase == Phase::Blocked)
        parts.front() += " (partly undone)";
    for (const StepKind kind : {StepKind::Remove, StepKind::Replace, StepKind::Create}) {
        if (const auto count = std::ranges::count(journal.steps, kind, &JournalStep::kind); count > 0)
            parts.push_back(fmt::format("{} {}", count, pastTenseOf(kind)));
    }
    return fmt::format("{}, {}", fmt::join(parts, ", "), formatBytes(bytes));
}

std::vector<TrashEntry> listTrash(const std::string& folder, const Context& context) {
    std::vector<TrashEntry> entries = Survey(folder, context).own;
    for (TrashEntry& entry : entries)
        entry.bytes = bytesOf(entry.folder);
    return entries;
}

std::uint64_t bytesIn(const std::vector<TrashEntry>& entries) {
    std::uint64_t total = 0;
    for (const TrashEntry& entry : entries)
        total += entry.bytes;
    return total;
}

const TrashEntry* nextToUndo(const std::vector<TrashEntry>& entries) {
    const TrashEntry* newestBlocked = nullptr;
    ClaimedPaths claimed;
    for (auto newest = entries.rbegin(); newest != entries.rend(); ++newest) {
        const TrashEntry& entry = *newest;
        if (entry.phase == Phase::Purging)
            continue;
        if (entry.phase != Phase::Blocked)
            return &entry;
        const UndoReport outlook = previewReversal(entry.folder, claimed);
        if (!outlook.restored.empty() || outlook.conflicts.empty())
            return &entry;
        addClaims(entry.folder, entry.journal, claimed);
        if (newestBlocked == nullptr)
            newestBlocked = &entry;
    }
    return newestBlocked;
}

std::optional<UndoReport> undo(const std::string& folder, const Context& context) {
    const FolderLock lock = lockTrash(folder, context);
    std::optional<UndoReport> report = undoNext(folder, Undoing::Apply, context);
    if (!report)
        deleteEmptyTrashes(folder, context);
    return report;
}

std::optional<UndoReport> previewUndo(const std::string& folder, const Context& context) {
    return undoNext(folder, Undoing::Preview, context);
}

std::optional<UndoReport> undoOnly(const ChangeId& change, const Context& context) {
    const FolderLock lock(change.trashRoot);
    const Survey survey(change.trashRoot, context);
    for (const TrashEntry& entry : survey.own) {
        const bool isSame = entry.folder.root == change.trashRoot && entry.folder.number == change.number &&
                            entry.journal.timeNs == change.timeNs;
        if (isSame && entry.phase != Phase::Purging)
            return undoEntry(entry, survey, Undoing::Apply);
    }
    return std::nullopt;
}

std::vector<TrashEntry> purge(const std::string& folder, const Context& context) {
    const FolderLock lock = lockTrash(folder, context);
    const CleanupPending cleanup;
    std::vector<TrashEntry> entries = listTrash(folder, context);
    for (const TrashEntry& entry : entries)
        requireFinished(entry.folder);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        context.throwIfStopped();
        context.report(i, entries.size());
        entries[i].folder.purge();
    }
    deleteEmptyTrashes(folder, context);
    return entries;
}

std::vector<TrashEntry> purgeOnly(const std::vector<TrashEntry>& listed, const Context& context) {
    const CleanupPending cleanup;
    for (const TrashEntry& entry : listed)
        requireFinished(entry.folder);
    std::vector<TrashEntry> purged;
    for (const TrashEntry& entry : listed) {
        context.throwIfStopped();
        context.report(purged.size(), listed.size());
        const FolderLock lock(entry.folder.root);
        // A later change takes the number of one that has been undone.
        const TrashEntry now = readEntry(entry.folder);
        if (now.phase != entry.phase || now.journal.timeNs != entry.journal.timeNs)
            continue;
        entry.folder.purge();
        purged.push_back(entry);
    }
    return purged;
}

} // namespace cairn
