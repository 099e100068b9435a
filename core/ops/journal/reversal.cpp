#include "core/ops/journal/reversal.h"

#include "core/ops/journal/trashed_item.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// What lies at a step's path.
enum class Occupant : std::uint8_t { Nothing, CairnsOwn, Other };

/// The files in the change's folder tell how far each step got, so a reversal can be repeated after any interruption.
class Reversal {
public:
    Reversal(const ChangeFolder& change, const ClaimedPaths& claimed)
        : change_(change), claimed_(claimed), realRoot_(canonicalPath(change.root, localOnly)), phase_(change.phase()),
          journal_(Journal::read(change.journal(phase_))) {}

    UndoReport preview() {
        for (std::size_t i = 0; i < journal_.steps.size(); ++i)
            record(i, occupantOf(i));
        report_.title = journal_.title;
        return report_;
    }

    UndoReport run() {
        if (phase_ != Phase::Open)
            change_.advance(phase_, Phase::Open);
        for (std::size_t i = journal_.steps.size(); i-- > 0;) {
            const Occupant occupant = occupantOf(i);
            record(i, occupant);
            reverseStep(i, occupant);
        }
        for (const FolderTime& folder : journal_.folders)
            settle(folder);
        finish();
        for (std::vector<std::string>* paths : {&report_.restored, &report_.lost})
            std::ranges::reverse(*paths);
        report_.title = journal_.title;
        return report_;
    }

private:
    std::string pathOf(std::size_t index) const { return joinPath(change_.root, journal_.steps[index].path); }
    TrashedItem itemOf(std::size_t index) const { return {change_, index, journal_.steps[index]}; }

    bool isClaimed(const std::string& relative) const {
        const std::string path = joinPath(realRoot_, relative);
        const auto isListed = [&](const std::string& one) { return claimed_.contains(one); };
        return isListed(path) || std::ranges::any_of(leadingFolders(path), isListed);
    }

    /// A link or a file can have taken the place of a folder on the way.
    bool isReachable(const std::string& relative) const {
        return std::ranges::all_of(leadingFolders(relative), [&](const std::string& folder) {
            const auto entry = entryInfo(joinPath(change_.root, folder), localOnly);
            return !entry || entry->file.type == FileType::Folder;
        });
    }

    Occupant occupantOf(std::size_t index) const {
        const JournalStep& step = journal_.steps[index];
        if (isClaimed(step.path) || !isReachable(step.path))
            return Occupant::Other;
        const auto entry = entryInfo(pathOf(index), localOnly);
        if (!entry)
            return Occupant::Nothing;
        const bool wasPutIn = step.kind != StepKind::Remove && !entryInfo(change_.staged(index), localOnly);
        const bool isFileOrLink = entry->file.type == FileType::Regular || entry->isLink;
        if (!wasPutIn || !isFileOrLink || entry->file.size != step.newSize)
            return Occupant::Other;
        if (entry->file.modifiedNs == step.newModifiedNs)
            return Occupant::CairnsOwn;
        // A copy of the run has new times.
        const bool hasSameContent = step.newChecksum && contentChecksum(pathOf(index), localOnly) == step.newChecksum;
        return hasSameContent ? Occupant::CairnsOwn : Occupant::Other;
    }

    /// For a step whose original is not in the trash. It may never have left, or have been put back before.
    bool isInPlaceAlready(std::size_t index, Occupant occupant) const {
        const auto entry = entryInfo(pathOf(index), localOnly);
        if (occupant != Occupant::Other || !entry)
            return false;
        const std::vector<OldEntry>& old = journal_.steps[index].oldEntries;
        if (phase_ != Phase::Done || old.empty())
            return true;
        return entry->file.size == old.front().size && entry->file.modifiedNs == old.front().modifiedNs;
    }

    void record(std::size_t index, Occupant occupant) {
        if (journal_.steps[index].kind == StepKind::Create)
            return;
        const std::string path = pathOf(index);
        const TrashedItem item = itemOf(index);
        if (!item.isPresent()) {
            if (!isInPlaceAlready(index, occupant))
                report_.lost.push_back(path);
        } else if (occupant == Occupant::Other) {
            report_.conflicts.push_back(path);
        } else {
            report_.restored.push_back(path);
            for (const std::string& inner : item.missingEntries())
                report_.lost.push_back(joinPath(path, inner));
            if (!entryInfo(parentPath(path), localOnly))
                report_.recreated.push_back(parentPath(path));
        }
    }

    void reverseStep(std::size_t index, Occupant occupant) const {
        const JournalStep& step = journal_.steps[index];
        const std::string path = pathOf(index);
        const TrashedItem item = itemOf(index);
        // Where the original is lost, its replacement is all that is left, and stays.
        if (step.kind != StepKind::Create && !item.isPresent())
            return item.deleteEmptyFolders();
        if (occupant == Occupant::Other)
            return item.takeApart();
        item.putTogether();
        if (occupant == Occupant::CairnsOwn)
            moveWithoutReplacing(path, change_.staged(index), localOnly);
        if (step.kind == StepKind::Create)
            return;
        createParents(change_.root, step.path);
        moveWithoutReplacing(item.path(), path, localOnly);
    }

    /// Gives a folder its time back, unless something has been written in it since, and syncs it.
    void settle(const FolderTime& folder) const {
        const std::string path = joinPath(change_.root, folder.path);
        if (fileInfo(path, localOnly).type != FileType::Folder || !isInside(change_.root, joinPath(folder.path, ".")))
            return;
        const auto isNewer = [&](const std::string& name) {
            const FileInfo inner = entryInfo(joinPath(path, name), localOnly).value_or(EntryInfo()).file;
            return inner.type != FileType::Folder && inner.modifiedNs > journal_.timeNs;
        };
        if (std::ranges::none_of(listNames(path, localOnly), isNewer))
            setModified(joinPath(path, "."), folder.modifiedNs);
        syncFolder(path, localOnly);
    }

    void finish() const {
        if (report_.conflicts.empty()) {
            change_.advance(Phase::Open, Phase::Staging);
            return change_.clearLitter();
        }
        // The change stays in the trash, where a link would dangle.
        for (std::size_t i = 0; i < journal_.steps.size(); ++i) {
            if (linkTarget(change_.staged(i)))
                deleteTree(change_.staged(i), localOnly);
        }
        change_.advance(Phase::Open, Phase::Blocked);
    }

    const ChangeFolder& change_;
    const ClaimedPaths& claimed_;
    std::string realRoot_;
    Phase phase_; ///< As it was before the reversal.
    Journal journal_;
    UndoReport report_;
};

} // namespace

UndoReport reverse(const ChangeFolder& change, const ClaimedPaths& claimed) {
    return Reversal(change, claimed).run();
}

UndoReport previewReversal(const ChangeFolder& change, const ClaimedPaths& claimed) {
    return Reversal(change, claimed).preview();
}

void addClaims(const ChangeFolder& change, const Journal& journal, ClaimedPaths& claimed) {
    const std::string realRoot = canonicalPath(change.root, localOnly);
    const bool isBlocked = change.phase() == Phase::Blocked;
    for (std::size_t i = 0; i < journal.steps.size(); ++i) {
        if (!isBlocked || TrashedItem(change, i, journal.steps[i]).isPresent())
            claimed.insert(joinPath(realRoot, journal.steps[i].path));
    }
}

} // namespace cairn
