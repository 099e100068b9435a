#include "core/ops/journal/trashed_item.h"

#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

namespace cairn {
namespace {

std::string linkTextIn(const std::string& piece) {
    const OpenFile file = openFile(piece, localOnly);
    return file.source->readString(0, std::min<std::uint64_t>(file.info.size, PATH_MAX));
}

} // namespace

TrashedItem::TrashedItem(const ChangeFolder& change, std::size_t index, const JournalStep& step)
    : path_(change.trashed(index, step)), entries_(step.oldEntries) {}

std::string TrashedItem::placeOf(std::size_t entry) const {
    return entry == 0 ? path_ : joinPath(path_, entries_[entry].path);
}

std::string TrashedItem::pieceOf(std::size_t entry) const {
    const bool staysInPlace = entry == 0 && entries_[0].kind != EntryKind::Link;
    return staysInPlace ? path_ : fmt::format("{}-{}", path_, entry);
}

bool TrashedItem::survives(std::size_t entry) const {
    return entryInfo(pieceOf(entry), localOnly) || entryInfo(placeOf(entry), localOnly);
}

void TrashedItem::requireContained(std::size_t entry) const {
    if (entry > 0)
        requireInside(parentPath(path_), joinPath(fileName(path_), entries_[entry].path));
}

bool TrashedItem::isPresent() const {
    bool hadContent = false;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (entries_[i].kind == EntryKind::Folder)
            continue;
        if (survives(i))
            return true;
        hadContent = true;
    }
    return !hadContent && entryInfo(path_, localOnly);
}

std::vector<std::string> TrashedItem::missingEntries() const {
    std::vector<std::string> missing;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (entries_[i].kind != EntryKind::Folder && !survives(i))
            missing.push_back(entries_[i].path);
    }
    return missing;
}

void TrashedItem::takeApart() const {
    for (std::size_t i = entries_.size(); i-- > 0;) {
        const std::string place = placeOf(i);
        const std::string piece = pieceOf(i);
        if (place == piece || !entryInfo(place, localOnly))
            continue;
        requireContained(i);
        if (entries_[i].kind != EntryKind::Link) {
            moveWithoutReplacing(place, piece, localOnly);
        } else if (const auto text = linkTarget(place)) {
            deleteTree(piece, localOnly);
            writeNewFile(piece, *text);
            deleteTree(place, localOnly);
        }
    }
}

void TrashedItem::putTogether() const {
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        const std::string place = placeOf(i);
        const std::string piece = pieceOf(i);
        requireContained(i);
        if (!survives(i)) {
            // Cleaners and copies drop empty folders, which every folder is in the trash.
            if (entries_[i].kind == EntryKind::Folder)
                createFolder(place, localOnly);
        } else if (entries_[i].kind == EntryKind::Link) {
            if (!entryInfo(place, localOnly))
                createLink(linkTextIn(piece), place);
            deleteTree(piece, localOnly);
        } else if (!entryInfo(place, localOnly)) {
            moveWithoutReplacing(piece, place, localOnly);
        }
    }
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (entries_[i].kind != EntryKind::File && entryInfo(placeOf(i), localOnly))
            setModified(placeOf(i), entries_[i].modifiedNs);
    }
}

void TrashedItem::deleteEmptyFolders() const {
    for (std::size_t i = entries_.size(); i-- > 0;) {
        if (entries_[i].kind != EntryKind::Folder || !survives(i))
            continue;
        requireContained(i);
        deleteEmptyFolder(placeOf(i), localOnly);
        deleteEmptyFolder(pieceOf(i), localOnly);
    }
}

} // namespace cairn
