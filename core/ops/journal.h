#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The stored record of one change to a folder. docs/pruning.md describes the format.
namespace cairn {

enum class StepKind : std::uint8_t { Remove, Replace, Create };

std::string_view pastTenseOf(StepKind kind);

struct JournalStep {
    StepKind kind;
    std::string path; ///< Relative to the changed folder, so that it can be moved.
    /// Of what Cairn puts at the path, by which undo tells it from a newer file.
    std::uint64_t newSize = 0;
    std::int64_t newModifiedNs = 0;
};

struct FolderTime {
    std::string path;
    std::int64_t modifiedNs;
};

struct Journal {
    std::string title;
    std::int64_t timeNs = 0;
    std::vector<FolderTime> folders; ///< Those whose entries change.
    std::vector<JournalStep> steps;

    std::string text() const;
    /// Refuses a damaged journal, a newer version, and any path that leaves the folder.
    static Journal read(const std::string& path);
};

/// The journal's file name is the state of its change, so that moving on is one rename and needs no space.
enum class Phase : std::uint8_t {
    Staging, ///< The tree is as it was; whatever lies in the change's folder is litter.
    Open,    ///< Some steps may have been made.
    Done,
    Purging,
};

/// The folder `ROOT/.cairn/change-N`, which holds a journal, what was taken out of the tree, and what is yet to go in.
struct ChangeFolder {
    std::string root;
    std::int64_t number = 0;

    std::string path() const;
    std::string journal(Phase phase) const;
    Phase phase() const;
    void advance(Phase from, Phase to) const;
    std::string trashed(std::size_t index, const JournalStep& step) const;
    std::string staged(std::size_t index) const;

    /// Deletes a change in `Staging`, and `.cairn` with it if that was all. Never deletes what was trashed.
    void clearLitter() const;
    void purge() const;
};

std::string homeOf(const std::string& root);
/// Oldest first.
std::vector<ChangeFolder> changesIn(const std::string& root);
/// Throws unless the path's folder lies inside `root` and is reached by no link.
void requireInside(const std::string& root, const std::string& relative);

} // namespace cairn
