#include "core/formats/zip_writer.h"

namespace cairn {
namespace {

constexpr std::uint64_t alignment = 64;
constexpr std::uint32_t seeZip64 = 0xFFFFFFFF;
constexpr std::uint16_t zip64Version = 45;

struct Member {
    std::string name;
    std::uint64_t size;
    std::uint64_t headerOffset;
    std::size_t piece;
};

std::string extraField(std::uint16_t tag, std::string_view content) {
    std::string field;
    appendLittle(field, tag);
    appendLittle(field, static_cast<std::uint16_t>(content.size()));
    return field.append(content);
}

std::uint32_t narrowed(std::uint64_t value) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, seeZip64));
}

std::string zip64Field(std::initializer_list<std::uint64_t> values) {
    std::string content;
    for (const std::uint64_t value : values) {
        if (value >= seeZip64)
            appendLittle(content, value);
    }
    return content.empty() ? "" : extraField(1, content);
}

/// The fields that a member's own header and its line in the directory share.
void appendDescription(std::string& out, const Member& member, std::uint32_t crc, std::size_t extraBytes) {
    constexpr std::uint16_t utf8Names = 0x800;
    constexpr std::uint16_t uncompressed = 0;
    constexpr std::uint16_t midnight = 0;
    constexpr std::uint16_t firstOfJanuary1980 = 0x21;
    for (const std::uint16_t field : {zip64Version, utf8Names, uncompressed, midnight, firstOfJanuary1980})
        appendLittle(out, field);
    for (const std::uint32_t field : {crc, narrowed(member.size), narrowed(member.size)})
        appendLittle(out, field);
    appendLittle(out, static_cast<std::uint16_t>(member.name.size()));
    appendLittle(out, static_cast<std::uint16_t>(extraBytes));
}

std::string localHeader(const Member& member, std::uint32_t crc) {
    constexpr std::uint16_t paddingTag = 0x4246;
    std::string extra = zip64Field({member.size, member.size});
    const std::uint64_t end = member.headerOffset + 30 + member.name.size() + extra.size() + 4;
    extra += extraField(paddingTag, std::string((alignment - end % alignment) % alignment, 'Z'));
    std::string header = "PK\3\4";
    appendDescription(header, member, crc, extra.size());
    return header + member.name + extra;
}

/// The central directory, followed by the zip64 end record, its locator, and the plain end record.
std::string directory(std::span<const Member> members, std::uint64_t offset, std::span<const Blueprint::Piece> pieces) {
    std::string out;
    for (const Member& member : members) {
        const std::string extra = zip64Field({member.size, member.size, member.headerOffset});
        out += "PK\1\2";
        appendLittle(out, zip64Version);
        appendDescription(out, member, pieces.empty() ? 0 : pieces[member.piece].crc, extra.size());
        out.append(10, '\0');
        appendLittle(out, narrowed(member.headerOffset));
        out += member.name + extra;
    }
    const std::uint64_t size = out.size();
    out += "PK\6\6";
    appendLittle(out, std::uint64_t{44});
    for (const std::uint16_t version : {zip64Version, zip64Version})
        appendLittle(out, version);
    out.append(8, '\0');
    for (const std::uint64_t field : {members.size(), members.size(), size, offset})
        appendLittle(out, field);
    out.append("PK\6\7").append(4, '\0');
    appendLittle(out, offset + size);
    appendLittle(out, std::uint32_t{1});
    out.append("PK\5\6").append(4, '\0');
    const auto count = static_cast<std::uint16_t>(std::min<std::size_t>(members.size(), 0xFFFF));
    for (const std::uint16_t field : {count, count})
        appendLittle(out, field);
    appendLittle(out, narrowed(size));
    appendLittle(out, narrowed(offset));
    return out.append(2, '\0');
}

} // namespace

void addZip(Blueprint& file, std::span<const Record> members) {
    std::vector<Member> placed;
    for (const Record& record : members) {
        if (record.name.size() > 0xFFFF)
            throw Error(ErrorCode::Limit, "a name is longer than a zip archive allows");
        const Member& member = placed.emplace_back(
            Member{std::string(record.name), record.bytes->size(), file.size(), file.pieceCount() + 1});
        file.add(localHeader(member, 0).size(), [member](auto pieces, const Context& /*context*/) {
            return localHeader(member, pieces[member.piece].crc);
        });
        file.add(*record.bytes);
    }
    const std::uint64_t offset = file.size();
    const std::uint64_t size = directory(placed, offset, {}).size();
    file.add(size, [all = std::move(placed), offset](auto pieces, const Context& /*context*/) {
        return directory(all, offset, pieces);
    });
}

} // namespace cairn
