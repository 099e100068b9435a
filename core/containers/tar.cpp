#include "core/containers/tar.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"

#include <charconv>
#include <optional>

namespace cairn {
namespace {

constexpr std::size_t blockBytes = 512;
constexpr std::size_t mostHeaders = 200'000;
constexpr std::size_t longestPath = 4096;
constexpr std::size_t checksumOffset = 148;
constexpr std::size_t checksumBytes = 8;

[[noreturn]] void throwBadHeader() {
    throwCorrupt("a tar header is corrupt");
}

std::string_view untilNull(std::string_view field) {
    return field.substr(0, field.find('\0'));
}

/// Octal text, or big-endian binary for 8 GiB and more.
std::uint64_t numberIn(std::string_view field) {
    if (field.front() == '\x80')
        return __builtin_bswap64(loadLittle<std::uint64_t>(field, field.size() - sizeof(std::uint64_t)));
    field = trimmed(untilNull(field));
    std::uint64_t number = 0;
    if (std::from_chars(field.data(), field.data() + field.size(), number, 8).ec != std::errc())
        throwBadHeader();
    return number;
}

bool fitsChecksum(std::string header) {
    const std::uint64_t recorded = numberIn(std::string_view(header).substr(checksumOffset, checksumBytes));
    header.replace(checksumOffset, checksumBytes, checksumBytes, ' ');
    std::uint64_t sum = 0;
    for (const char byte : header)
        sum += static_cast<unsigned char>(byte);
    return sum == recorded;
}

std::string pathIn(std::string_view header) {
    const std::string name(untilNull(header.substr(0, 100)));
    // GNU's form keeps times where the standard has the start of a long path.
    const bool isStandard = untilNull(header.substr(257, 6)) == "ustar";
    const std::string folder(isStandard ? untilNull(header.substr(345, 155)) : "");
    return folder.empty() ? name : folder + '/' + name;
}

/// What extended headers say of the member that follows them.
struct Overrides {
    std::optional<std::string> path;
    std::optional<std::uint64_t> size;

    /// Each record is "<its length> <key>=<value>\n".
    void readPax(std::string_view records) {
        while (!records.empty()) {
            const std::size_t space = records.find(' ');
            const auto length = static_cast<std::size_t>(parseInteger(records.substr(0, space)).value_or(0));
            if (space >= length || length > records.size() || records[length - 1] != '\n')
                throwBadHeader();
            const std::string_view record = records.substr(space + 1, length - space - 2);
            if (record.starts_with("path="))
                path = record.substr(5);
            else if (record.starts_with("size="))
                size = parseInteger(record.substr(5)).value_or(-1);
            records.remove_prefix(length);
        }
    }
};

TarMember describe(std::string path, std::uint64_t offset, std::uint64_t size) {
    if (path.size() > longestPath)
        throw Error(ErrorCode::Limit, "a path in the archive is longer than the limit of 4,096 bytes");
    if (path.starts_with("./"))
        path.erase(0, 2);
    return {std::move(path), offset, size};
}

} // namespace

TarListing listTar(ByteSource& source) {
    TarListing listing;
    Overrides next;
    std::uint64_t offset = 0;
    for (std::size_t seen = 0; rangeFits(offset, blockBytes, source.size()); ++seen) {
        if (seen == mostHeaders)
            throw Error(ErrorCode::Limit, "the archive has more than the limit of 200,000 headers");
        const std::string header = source.readString(offset, blockBytes);
        if (header.find_first_not_of('\0') == std::string::npos)
            return listing;
        listing.hasBadHeader = !fitsChecksum(header) || listing.hasBadHeader;
        offset += blockBytes;
        const char type = header[156];
        const bool extendsNext = type == 'x' || type == 'L' || type == 'K';
        const std::uint64_t ownSize = numberIn(std::string_view(header).substr(124, 12));
        const std::uint64_t size = extendsNext ? ownSize : next.size.value_or(ownSize);
        if (size > (extendsNext ? limits::mebibyte : limits::outputBytes))
            throwBadHeader();
        if (type == '0' || type == '\0')
            listing.files.push_back(describe(next.path.value_or(pathIn(header)), offset, size));
        if (!rangeFits(offset, size, source.size()))
            break;
        if (type == 'x')
            next.readPax(source.readString(offset, size));
        else if (type == 'L')
            next.path = untilNull(source.readString(offset, size));
        else if (!extendsNext)
            next = {};
        offset += (size + blockBytes - 1) / blockBytes * blockBytes;
    }
    listing.isTruncated = true;
    return listing;
}

} // namespace cairn
