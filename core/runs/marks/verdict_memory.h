/// What checks have found, kept in the user's cache. docs/checking.md describes the format.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"
#include "core/storage/file_info.h"

namespace cairn {

/// The checksum of a whole file that has none of its own.
struct FileDigest {
    std::string name; ///< Relative to the folder that holds its checkpoint.
    FileInfo file;
    std::uint32_t crc = 0;

    /// Whether no program has written the file between the two readings, going by what the file system says.
    bool isOfSameVersion(const FileDigest& other) const;
};

/// What is remembered of the checkpoints in one folder.
class VerdictMemory {
public:
    /// Empty where nothing is remembered, or the memory cannot be read.
    VerdictMemory(std::string folder, const Context& context);

    /// Nothing where the checkpoint has changed since.
    std::optional<Checked> recall(const Checkpoint& checkpoint) const;
    /// Those of the last check that found it sound.
    std::vector<FileDigest> digestsOf(const Checkpoint& checkpoint) const;
    void note(const Checkpoint& checkpoint, Checked checked, std::vector<FileDigest> digests);
    /// Also forgets the checkpoints that have gone. Throws where the cache cannot be written.
    void save(const Context& context);

private:
    struct Entry {
        std::string stamp;
        FileStatus status; ///< Kept only with a fault.
        Checked checked;
        std::vector<FileDigest> digests;
    };

    void parse(std::string_view text);
    std::string text() const;

    std::string folder_;
    std::string file_;
    std::map<std::string, Entry, std::less<>> entries_; ///< By the checkpoint's file name.
};

/// Sets the `checked` of the run's checkpoints.
void markChecked(Run& run, const Context& context);

} // namespace cairn
