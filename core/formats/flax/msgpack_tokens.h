/// Reading MessagePack one token at a time, without fetching the payloads of binary values and extensions.
#pragma once

#include "core/document/value.h"

namespace cairn {

struct MsgpackToken {
    enum class Type : std::uint8_t { Plain, Map, Array, Binary, Extension };

    Type type = Type::Plain;
    Value value;            ///< Of a plain one: nil, a boolean, a number or a string.
    std::uint64_t size = 0; ///< The entries, items or bytes that follow.
    int extension = 0;
};

class MsgpackTokens {
public:
    /// Strings are copied into the arena.
    MsgpackTokens(ByteSource& source, Arena& arena) : source_(source), arena_(arena) {}

    /// Stops at the start of a payload, which the caller then reads as tokens or skips.
    MsgpackToken next();
    std::uint64_t position() const { return position_; }
    /// It may pass the end of the source, and the next token is then `Truncated`.
    void skip(std::uint64_t bytes) { position_ += bytes; }

private:
    /// At least that many bytes from the position on, unless the source ends first.
    std::string_view ahead(std::size_t bytes);
    MsgpackToken payloadHeader(std::string_view bytes);

    ByteSource& source_;
    Arena& arena_;
    std::uint64_t position_ = 0;
    std::string window_;
    std::uint64_t windowStart_ = 0;
};

} // namespace cairn
