#include "core/containers/protobuf.h"

#include "core/base/error.h"
#include "core/base/limits.h"

namespace cairn {

std::uint64_t readVarint(Cursor& cursor) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const auto byte = cursor.read<std::uint8_t>();
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            return value;
    }
    throwCorrupt("a protobuf number is too long");
}

std::optional<ProtoField> ProtoMessage::next() {
    cursor_.skip(nextField_ - cursor_.position());
    if (nextField_ == end_ || (end_ == endOfSource && cursor_.remaining() == 0))
        return std::nullopt;

    const std::uint64_t key = readVarint(cursor_);
    ProtoField field{key >> 3, static_cast<WireType>(key & 7), 0, cursor_.position()};
    std::uint64_t unread = 0;
    switch (field.type) {
    case WireType::Varint:
        field.value = readVarint(cursor_);
        break;
    case WireType::Fixed64:
        field.value = cursor_.read<std::uint64_t>();
        break;
    case WireType::Fixed32:
        field.value = cursor_.read<std::uint32_t>();
        break;
    case WireType::Delimited:
        field.value = readVarint(cursor_);
        unread = field.value;
        field.offset = cursor_.position();
        break;
    default:
        throwCorrupt("a protobuf field has an unknown type");
    }
    if (field.number == 0 || !rangeFits(cursor_.position(), unread, std::min<std::uint64_t>(end_, INT64_MAX)))
        throwCorrupt("a protobuf field is corrupt");
    nextField_ = cursor_.position() + unread;
    return field;
}

std::string ProtoMessage::text(const ProtoField& field) {
    if (field.value > limits::mebibyte)
        limits::throwNameTooLong();
    return std::string(cursor_.take(field.value));
}

void ProtoMessage::appendIntegers(const ProtoField& field, std::vector<std::int64_t>& out, std::size_t limit) {
    if (field.type != WireType::Delimited)
        out.push_back(static_cast<std::int64_t>(field.value));
    while (cursor_.position() < nextField_ && out.size() <= limit)
        out.push_back(static_cast<std::int64_t>(readVarint(cursor_)));
    if (out.size() > limit || cursor_.position() > nextField_)
        throwCorrupt("a list of numbers is longer than it can be");
}

std::string encodeVarint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

} // namespace cairn
