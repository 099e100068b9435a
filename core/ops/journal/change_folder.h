/// The folder in which the trash keeps one change.
#pragma once

#include "core/ops/journal/journal.h"

namespace cairn {

/// The journal's file name is the state of its change, so that moving on is one rename and needs no space.
enum class Phase : std::uint8_t {
    Staging, ///< The tree is as it was; whatever lies in the change's folder is litter.
    Open,    ///< Some steps may have been made.
    Done,
    Blocked, ///< It has been undone, but for the steps whose paths something newer has taken.
    Purging,
};

/// One change in the trash of the folder `root`: its journal, what it took out of the tree, and what is yet to go in.
struct ChangeFolder {
    std::string root;
    std::int64_t number = 0;
    int version = Journal::currentVersion;

    std::string path() const;
    std::string journal(Phase phase) const;
    Phase phase() const;
    void advance(Phase from, Phase to) const;
    std::string trashed(std::size_t index, const JournalStep& step) const;
    std::string staged(std::size_t index) const;

    /// Makes the folder, and the trash around it. Returns false where it exists already.
    bool create() const;
    /// Deletes a change in `Staging`, and the trash with it if that was all. Never deletes what was trashed.
    void clearLitter() const;
    void purge() const;
};

/// Oldest first.
std::vector<ChangeFolder> changesIn(const std::string& root);
/// Those in the trashes of the folders above this one, the nearest first.
std::vector<ChangeFolder> changesAbove(const std::string& folder, const Context& context);
/// Deletes the trash of `root` if it holds nothing.
void deleteEmptyTrash(const std::string& root);
/// Throws `Busy` for a change that was interrupted.
void requireFinished(const ChangeFolder& change);

/// Whether the path's folder lies inside `root` and is reached by no link.
bool isInside(const std::string& root, const std::string& relative);
void requireInside(const std::string& root, const std::string& relative);

/// Changes a folder's entries and keeps its modification time, by which trainers rotate checkpoint folders.
void keepingTimeOf(const std::string& folder, const std::function<void()>& change);

} // namespace cairn
