/// Finding the members of a zip archive and reading them in place, even where it was cut short.
#pragma once

#include "core/base/byte_source.h"

#include <functional>
#include <optional>
#include <vector>

namespace cairn {

/// Enough to find one member's bytes.
struct ZipLocation {
    std::uint64_t headerOffset = 0;
    std::uint64_t storedSize = 0;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
    bool deflated = false;
};

struct ZipEntry {
    std::string name;
    ZipLocation location;
};

bool startsLikeZip(std::string_view head);
/// Nothing where the directory at the archive's end is gone, as after truncation.
std::optional<std::vector<ZipEntry>> readZipDirectory(ByteSource& archive);
using ZipVisitor = std::function<void(std::string_view name, const ZipLocation&)>;
/// The same without a copy of each name, which lasts only for its call. Returns whether there is a directory.
bool visitZipDirectory(ByteSource& archive, const ZipVisitor& visit);
SourcePtr openZipMember(const SourcePtr& archive, const ZipLocation& location);

/// Finds the whole members of an archive that has no directory, from the front.
class ZipWalker {
public:
    /// Streamed members do not state their size. One that the caller knows spares a search through their bytes.
    using SizeHint = std::function<std::optional<std::uint64_t>(std::string_view name)>;

    explicit ZipWalker(ByteSource& archive) : archive_(archive) {}
    std::optional<ZipEntry> next(const SizeHint& hint = {});

private:
    bool readDescriptor(std::uint64_t dataOffset, std::uint64_t storedSize, ZipLocation& location);
    bool findDescriptor(std::uint64_t dataOffset, ZipLocation& location);

    ByteSource& archive_;
    std::uint64_t position_ = 0;
};

} // namespace cairn
