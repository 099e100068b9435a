/// The framing of protobuf messages, without a schema.
#pragma once

#include "core/base/cursor.h"

#include <optional>
#include <vector>

namespace cairn {

enum class WireType { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct ProtoField {
    std::uint64_t number = 0;
    WireType type = WireType::Varint;
    std::uint64_t value = 0;  ///< The number's bits, or the length of a delimited field.
    std::uint64_t offset = 0; ///< Where the payload starts in the source.

    bool is(std::uint64_t wantedNumber, WireType wantedType = WireType::Delimited) const {
        return number == wantedNumber && type == wantedType;
    }
};

std::uint64_t readVarint(Cursor& cursor);
std::string encodeVarint(std::uint64_t value);

/// Walks one protobuf message without a schema, fetching only the payloads that are asked for. A payload may claim
/// to pass the end of the source: moving beyond it then throws `Truncated`, so what precedes the cut can be read.
class ProtoMessage {
public:
    /// From the cursor's position to the end of its source.
    explicit ProtoMessage(Cursor& cursor) : ProtoMessage(cursor, endOfSource) {}

    std::optional<ProtoField> next();

    /// These take the field that `next` has just returned.
    ProtoMessage message(const ProtoField& field) { return {cursor_, field.offset + field.value}; }
    std::string text(const ProtoField& field);
    /// Appends one value of a repeated integer field, or all of them where it is packed.
    void appendIntegers(const ProtoField& field, std::vector<std::int64_t>& out, std::size_t limit);

private:
    static constexpr std::uint64_t endOfSource = UINT64_MAX;

    ProtoMessage(Cursor& cursor, std::uint64_t end) : cursor_(cursor), end_(end), nextField_(cursor.position()) {}

    Cursor& cursor_;
    std::uint64_t end_;
    std::uint64_t nextField_;
};

} // namespace cairn
