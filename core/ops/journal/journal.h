/// The stored record of one change to a folder. docs/trash.md describes the format.
#pragma once

#include "core/base/context.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

enum class StepKind : std::uint8_t { Remove, Replace, Create };

std::string_view pastTenseOf(StepKind kind);

enum class EntryKind : std::uint8_t { File, Folder, Link };

/// A file, folder or link that a step took out of the tree.
struct OldEntry {
    EntryKind kind;
    std::string path; ///< Relative to the step's path, for which it is ".".
    std::uint64_t size = 0;
    std::int64_t modifiedNs = 0;
};

struct JournalStep {
    StepKind kind;
    std::string path; ///< Relative to the folder that holds the trash, so that it can be moved.
    /// Of what Cairn puts at the path, by which undo tells it from a newer file. Version 1 has no checksum.
    std::uint64_t newSize = 0;
    std::int64_t newModifiedNs = 0;
    std::optional<std::uint32_t> newChecksum;
    /// The path itself, and then all below it, each folder before what it holds. Version 1 lists none.
    std::vector<OldEntry> oldEntries;
};

struct FolderTime {
    std::string path;
    std::int64_t modifiedNs;
};

struct Journal {
    static constexpr int currentVersion = 2;

    std::string title;
    std::int64_t timeNs = 0;
    std::vector<FolderTime> folders; ///< Those whose entries change.
    std::vector<JournalStep> steps;
    /// The folder that the change was made on, where that lies below the one that holds the trash.
    std::string scope = ".";

    std::string text() const;
    /// Refuses a damaged journal, a newer version, and any path that leaves the folder.
    static Journal read(const std::string& path);
};

/// The CRC-32 of a file's bytes, or of a link's text.
std::uint32_t contentChecksum(const std::string& path, const Context& context);

} // namespace cairn
