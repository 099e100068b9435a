#include "core/containers/zip.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/containers/inflate.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::string_view localSignature = "PK\3\4";
constexpr std::string_view centralSignature = "PK\1\2";
constexpr std::string_view endSignature = "PK\5\6";
constexpr std::string_view end64Signature = "PK\6\6";
constexpr std::string_view locator64Signature = "PK\6\7";
constexpr std::string_view descriptorSignature = "PK\7\10";
constexpr std::size_t localBytes = 30;
constexpr std::size_t centralBytes = 46;
constexpr std::size_t endBytes = 22;
constexpr std::size_t end64Bytes = 56;
constexpr std::size_t locator64Bytes = 20;
constexpr std::uint64_t seeZip64 = 0xFFFFFFFF;
constexpr std::uint16_t encryptedFlag = 1;
constexpr std::uint16_t streamedFlag = 8;
/// No deflate stream expands further than this.
constexpr std::uint64_t maximumDeflateRatio = 1032;

struct DirectoryRange {
    std::uint64_t offset;
    std::uint64_t size;
};

std::optional<DirectoryRange> findDirectory(ByteSource& archive, std::uint64_t window) {
    window = std::min(window, archive.size());
    const std::string tail = archive.readString(archive.size() - window, window);
    if (tail.size() < endBytes)
        return std::nullopt;
    const std::size_t end = tail.rfind(endSignature, tail.size() - endBytes);
    if (end == std::string::npos)
        return std::nullopt;
    DirectoryRange range{loadLittle<std::uint32_t>(tail, end + 16), loadLittle<std::uint32_t>(tail, end + 12)};
    std::uint64_t directoryEnd = archive.size() - window + end;
    if (end >= locator64Bytes + end64Bytes && tail.compare(end - locator64Bytes, 4, locator64Signature) == 0) {
        const std::size_t end64 = end - locator64Bytes - end64Bytes;
        if (tail.compare(end64, 4, end64Signature) != 0)
            return std::nullopt;
        range = {loadLittle<std::uint64_t>(tail, end64 + 48), loadLittle<std::uint64_t>(tail, end64 + 40)};
        directoryEnd -= locator64Bytes + end64Bytes;
    }
    // The signature can also turn up by chance, or in an archive nested in a truncated one.
    if (range.size > directoryEnd || range.offset != directoryEnd - range.size)
        return std::nullopt;
    return range;
}

void applyZip64(std::string_view extra, ZipLocation& location) {
    while (extra.size() >= 4) {
        std::string_view field = extra.substr(4, loadLittle<std::uint16_t>(extra, 2));
        const bool isZip64 = loadLittle<std::uint16_t>(extra) == 1;
        extra.remove_prefix(4 + field.size());
        for (std::uint64_t* value : {&location.size, &location.storedSize, &location.headerOffset}) {
            if (isZip64 && *value == seeZip64 && field.size() >= 8) {
                *value = loadLittle<std::uint64_t>(field);
                field.remove_prefix(8);
            }
        }
    }
}

/// Reads the fields from the flags onwards, which local and central headers share.
ZipLocation readSharedFields(std::string_view fields) {
    const auto method = loadLittle<std::uint16_t>(fields, 2);
    if ((loadLittle<std::uint16_t>(fields) & encryptedFlag) != 0)
        throw Error(ErrorCode::Unsupported, "an encrypted zip archive");
    if (method != 0 && method != 8)
        throw Error(ErrorCode::Unsupported, "a zip archive compressed with method " + std::to_string(method));
    return {0, loadLittle<std::uint32_t>(fields, 12), loadLittle<std::uint32_t>(fields, 16),
            loadLittle<std::uint32_t>(fields, 8), method == 8};
}

bool hasPlausibleSize(const ZipLocation& location, std::uint64_t archiveSize) {
    if (!rangeFits(location.headerOffset, location.storedSize, archiveSize))
        return false;
    return location.deflated ? location.size / maximumDeflateRatio <= location.storedSize
                             : location.size == location.storedSize;
}

} // namespace

bool startsLikeZip(std::string_view head) {
    return head.starts_with(localSignature);
}

bool visitZipDirectory(ByteSource& archive, const ZipVisitor& visit) {
    auto range = findDirectory(archive, endBytes + locator64Bytes + end64Bytes);
    if (!range)
        range = findDirectory(archive, 0xFFFF + endBytes + locator64Bytes + end64Bytes);
    if (!range)
        return false;
    if (range->size > limits::zipDirectoryBytes)
        throw Error(ErrorCode::Limit, "the zip directory is larger than the limit of 256 MiB");

    const std::string directory = archive.readString(range->offset, range->size);
    for (std::string_view rest = directory; !rest.empty();) {
        if (rest.size() < centralBytes || !rest.starts_with(centralSignature))
            throwCorrupt("the zip directory is corrupt");
        const std::size_t nameLength = loadLittle<std::uint16_t>(rest, 28);
        const std::size_t extraLength = loadLittle<std::uint16_t>(rest, 30);
        const std::size_t length = centralBytes + nameLength + extraLength + loadLittle<std::uint16_t>(rest, 32);
        if (length > rest.size())
            throwCorrupt("the zip directory is corrupt");
        const std::string_view name = rest.substr(centralBytes, nameLength);
        ZipLocation location = readSharedFields(rest.substr(8));
        location.headerOffset = loadLittle<std::uint32_t>(rest, 42);
        applyZip64(rest.substr(centralBytes + nameLength, extraLength), location);
        if (!hasPlausibleSize(location, archive.size()))
            throwCorrupt("the zip directory gives an impossible size for " + std::string(name));
        visit(name, location);
        rest.remove_prefix(length);
    }
    return true;
}

std::optional<std::vector<ZipEntry>> readZipDirectory(ByteSource& archive) {
    std::vector<ZipEntry> entries;
    const auto add = [&](std::string_view name, const ZipLocation& location) {
        entries.push_back({std::string(name), location});
    };
    return visitZipDirectory(archive, add) ? std::optional(std::move(entries)) : std::nullopt;
}

SourcePtr openZipMember(const SourcePtr& archive, const ZipLocation& location) {
    std::array<char, localBytes> bytes{};
    archive->read(location.headerOffset, bytes);
    const std::string_view header(bytes.data(), bytes.size());
    if (!header.starts_with(localSignature))
        throwCorrupt("a zip record's header is corrupt");
    const std::uint64_t dataOffset = location.headerOffset + localBytes + loadLittle<std::uint16_t>(header, 26) +
                                     loadLittle<std::uint16_t>(header, 28);
    SourcePtr stored = rangeSource(archive, dataOffset, location.storedSize);
    return location.deflated ? inflatingSource(std::move(stored), location.size) : stored;
}

std::optional<ZipEntry> ZipWalker::next(const SizeHint& hint) {
    if (!rangeFits(position_, localBytes, archive_.size()))
        return std::nullopt;
    const std::string header = archive_.readString(position_, localBytes);
    const std::size_t nameLength = loadLittle<std::uint16_t>(header, 26);
    const std::size_t trailingLength = nameLength + loadLittle<std::uint16_t>(header, 28);
    if (!header.starts_with(localSignature) || !rangeFits(position_ + localBytes, trailingLength, archive_.size()))
        return std::nullopt;
    const std::string trailing = archive_.readString(position_ + localBytes, trailingLength);
    ZipEntry entry{trailing.substr(0, nameLength), readSharedFields(std::string_view(header).substr(6))};
    applyZip64(std::string_view(trailing).substr(nameLength), entry.location);
    entry.location.headerOffset = position_;

    const std::uint64_t dataOffset = position_ + localBytes + trailingLength;
    if ((loadLittle<std::uint16_t>(header, 6) & streamedFlag) == 0) {
        if (!rangeFits(dataOffset, entry.location.storedSize, archive_.size()))
            return std::nullopt;
        position_ = dataOffset + entry.location.storedSize;
    } else {
        const auto size = hint && !entry.location.deflated ? hint(entry.name) : std::nullopt;
        const bool isWhole =
            size ? readDescriptor(dataOffset, *size, entry.location) : findDescriptor(dataOffset, entry.location);
        if (!isWhole)
            return std::nullopt;
    }
    return hasPlausibleSize(entry.location, archive_.size()) ? std::optional(std::move(entry)) : std::nullopt;
}

bool ZipWalker::readDescriptor(std::uint64_t dataOffset, std::uint64_t storedSize, ZipLocation& location) {
    constexpr std::size_t narrowBytes = 16;
    constexpr std::size_t wideBytes = 24;
    if (!rangeFits(dataOffset, storedSize, archive_.size() - narrowBytes))
        return false;
    const std::uint64_t offset = dataOffset + storedSize;
    const std::string bytes = archive_.readString(offset, std::min(wideBytes, archive_.size() - offset));
    if (!bytes.starts_with(descriptorSignature))
        return false;
    const bool wide = bytes.size() == wideBytes && bytes.compare(narrowBytes, 2, "PK") != 0 &&
                      loadLittle<std::uint64_t>(bytes, 8) == storedSize;
    if (!wide && loadLittle<std::uint32_t>(bytes, 8) != storedSize)
        return false;
    location.crc = loadLittle<std::uint32_t>(bytes, 4);
    location.storedSize = storedSize;
    location.size = wide ? loadLittle<std::uint64_t>(bytes, 16) : loadLittle<std::uint32_t>(bytes, 12);
    position_ = offset + (wide ? wideBytes : narrowBytes);
    return true;
}

bool ZipWalker::findDescriptor(std::uint64_t dataOffset, ZipLocation& location) {
    constexpr std::uint64_t step = 16384;
    const std::uint64_t end = std::min(archive_.size(), dataOffset + limits::zipDirectoryBytes);
    for (std::uint64_t start = dataOffset; start < end; start += step) {
        const std::string block = archive_.readString(start, std::min(step + 3, archive_.size() - start));
        for (std::size_t at = block.find(descriptorSignature); at != std::string::npos;
             at = block.find(descriptorSignature, at + 1)) {
            if (readDescriptor(dataOffset, start + at - dataOffset, location))
                return true;
        }
    }
    return false;
}

} // namespace cairn
