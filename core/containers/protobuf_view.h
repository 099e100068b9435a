/// Walking a small protobuf message that lies whole in memory. It is inline, since a log has millions of them.
#pragma once

#include "core/base/error.h"
#include "core/containers/protobuf.h"

namespace cairn {

struct ViewedField : ProtoField {
    std::string_view bytes; ///< The payload of a delimited field.
};

class ProtoView {
public:
    explicit ProtoView(std::string_view message) : rest_(message) {}

    /// Throws `Corrupt` for a field that passes the end of the message.
    std::optional<ViewedField> next() {
        if (rest_.empty())
            return std::nullopt;
        const std::uint64_t key = takeVarint();
        ViewedField field{{key >> 3, static_cast<WireType>(key & 7)}, {}};
        switch (field.type) {
        case WireType::Varint:
            field.value = takeVarint();
            return field;
        case WireType::Fixed64:
            field.value = loadLittle<std::uint64_t>(take(sizeof(std::uint64_t)));
            return field;
        case WireType::Fixed32:
            field.value = loadLittle<std::uint32_t>(take(sizeof(std::uint32_t)));
            return field;
        case WireType::Delimited:
            field.value = takeVarint();
            field.bytes = take(field.value);
            return field;
        }
        fail();
    }

private:
    [[noreturn, gnu::cold]] static void fail() { throwCorrupt("a protobuf field is corrupt"); }

    std::string_view take(std::uint64_t length) {
        if (length > rest_.size())
            fail();
        const std::string_view bytes = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return bytes;
    }

    std::uint64_t takeVarint() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = static_cast<std::uint8_t>(take(1).front());
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80)
                return value;
        }
        fail();
    }

    std::string_view rest_;
};

} // namespace cairn
