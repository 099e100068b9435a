/// Reading the entries of a zip or tar archive in order, to extract them.
#pragma once

#include "core/base/byte_source.h"
#include "core/base/context.h"

#include <optional>

namespace cairn {

struct ArchiveEntry {
    enum class Kind : std::uint8_t { File, Folder, Link, HardLink, Other };

    Kind kind = Kind::Other;
    std::string path;   ///< As the archive spells it.
    std::string target; ///< Of a link.
    std::uint64_t size = 0;
    std::int64_t modifiedNs = 0;
    unsigned permissions = 0;

    /// Makes a new file executable or private if the entry is, and never more open than it was made.
    void applyPermissions(const std::string& file) const;
};

/// A zip or tar file, the latter plain or compressed, read from its start to its end through libarchive.
class ArchiveReader {
public:
    /// Throws `UnknownFormat` for anything else. Progress counts the archive's own bytes.
    ArchiveReader(SourcePtr source, const Context& context);
    ~ArchiveReader();

    /// Nothing at the end, by when every checksum that the format has was found right.
    std::optional<ArchiveEntry> next();
    /// Of the current entry. A sparse file's holes are passed over.
    void readData(const std::function<void(std::uint64_t offset, std::string_view bytes)>& onBytes);

private:
    class State;
    std::unique_ptr<State> state_;
};

} // namespace cairn
