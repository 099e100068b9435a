/// How a file or folder lies in the trash.
#pragma once

#include "core/ops/journal/change_folder.h"

namespace cairn {

/// The file, link or folder that one step took out of the tree.
///
/// In the trash it lies in pieces, so that no search by name finds anything: each entry of a folder is renamed to a
/// number, and each link becomes a file that holds its text. Both directions can be repeated after any interruption.
class TrashedItem {
public:
    TrashedItem(const ChangeFolder& change, std::size_t index, const JournalStep& step);

    /// Where it lies while it is in one piece.
    const std::string& path() const { return path_; }
    /// False where it has not come yet or has gone back, and where nothing but empty folders is left of it.
    bool isPresent() const;
    /// Of one that is present, the files and links that have vanished, relative to it.
    std::vector<std::string> missingEntries() const;

    void takeApart() const;
    /// With the modification times of its folders and links.
    void putTogether() const;
    /// For one that is not present.
    void deleteEmptyFolders() const;

private:
    std::string placeOf(std::size_t entry) const;
    std::string pieceOf(std::size_t entry) const;
    bool survives(std::size_t entry) const;
    /// Refuses a journal by which an entry would lie behind a link.
    void requireContained(std::size_t entry) const;

    std::string path_;
    const std::vector<OldEntry>& entries_;
};

} // namespace cairn
