#include "core/formats/flax/msgpack_tokens.h"

#include <msgpack/null_visitor.hpp>
#include <msgpack/parse.hpp>
#include <msgpack/unpack.hpp>

namespace cairn {
namespace {

using Type = MsgpackToken::Type;

constexpr std::size_t windowBytes = 4096;
constexpr std::size_t longestHeader = 9;
constexpr std::size_t longestString = 64 * limits::mebibyte;

constexpr unsigned bin8 = 0xC4;
constexpr unsigned ext8 = 0xC7;
constexpr unsigned ext32 = 0xC9;
constexpr unsigned fixExt1 = 0xD4;
constexpr unsigned fixExt16 = 0xD8;
constexpr unsigned array16 = 0xDC;
constexpr unsigned map16 = 0xDE;

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): the library calls these by
// name.
/// Takes one token, and stops the parser at the start of a map or an array.
struct TokenVisitor : msgpack::null_visitor {
    explicit TokenVisitor(Arena& memory) : arena(memory) {}

    bool visit_boolean(bool value) { return take(Value(value)); }
    bool visit_positive_integer(std::uint64_t value) {
        return take(value > INT64_MAX ? Value(Kind::BigInteger, arena.copy(std::to_string(value)))
                                      : Value(static_cast<std::int64_t>(value)));
    }
    bool visit_negative_integer(std::int64_t value) { return take(Value(value)); }
    bool visit_float32(float value) { return take(Value(double{value})); }
    bool visit_float64(double value) { return take(Value(value)); }
    bool visit_str(const char* text, std::uint32_t size) { return take(makeString(arena, {text, size})); }
    bool start_array(std::uint32_t size) { return stopAt(Type::Array, size); }
    bool start_map(std::uint32_t size) { return stopAt(Type::Map, size); }
    static void parse_error(std::size_t /*parsed*/, std::size_t /*at*/) { throwCorrupt("it is not valid msgpack"); }

    bool take(Value value) {
        token.value = value;
        return true;
    }
    bool stopAt(Type type, std::uint32_t size) {
        token = {type, {}, size};
        return false;
    }

    Arena& arena;
    MsgpackToken token;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

std::size_t containerHeaderBytes(unsigned lead) {
    if (lead < array16)
        return 1;
    return lead == array16 || lead == map16 ? 3 : 5;
}

} // namespace

std::string_view MsgpackTokens::ahead(std::size_t bytes) {
    if (position_ >= source_.size())
        throwTruncated();
    const std::uint64_t left = source_.size() - position_;
    if (position_ + std::min<std::uint64_t>(bytes, left) > windowStart_ + window_.size()) {
        window_ = source_.readString(position_, std::min<std::uint64_t>(std::max(bytes, windowBytes), left));
        windowStart_ = position_;
    }
    return std::string_view(window_).substr(position_ - windowStart_);
}

/// The library reports these only once it has their whole payload in memory.
MsgpackToken MsgpackTokens::payloadHeader(std::string_view bytes) {
    const unsigned lead = static_cast<unsigned char>(bytes.front());
    const bool isFixed = lead >= fixExt1;
    const bool isExtension = lead >= ext8;
    const std::size_t sizeBytes = isFixed ? 0 : std::size_t{1} << (lead - (isExtension ? ext8 : bin8));
    const std::size_t headerBytes = 1 + sizeBytes + (isExtension ? 1 : 0);
    if (bytes.size() < headerBytes)
        throwTruncated();
    std::uint64_t size = isFixed ? std::uint64_t{1} << (lead - fixExt1) : 0;
    for (const char byte : bytes.substr(1, sizeBytes))
        size = size << 8U | static_cast<unsigned char>(byte);
    position_ += headerBytes;
    if (!isExtension)
        return {Type::Binary, {}, size};
    return {Type::Extension, {}, size, static_cast<unsigned char>(bytes[headerBytes - 1])};
}

MsgpackToken MsgpackTokens::next() {
    std::string_view bytes = ahead(longestHeader);
    const unsigned lead = static_cast<unsigned char>(bytes.front());
    if ((lead >= bin8 && lead <= ext32) || (lead >= fixExt1 && lead <= fixExt16))
        return payloadHeader(bytes);
    for (;; bytes = ahead(2 * bytes.size())) {
        TokenVisitor visitor(arena_);
        std::size_t used = 0;
        const bool isWhole = msgpack::parse(bytes.data(), bytes.size(), used, visitor);
        if (isWhole || visitor.token.type != Type::Plain) {
            position_ += isWhole ? used : containerHeaderBytes(lead);
            return visitor.token;
        }
        if (position_ + bytes.size() == source_.size())
            throwTruncated();
        if (bytes.size() >= longestString)
            throw Error(ErrorCode::Limit, "a string is longer than the limit of 64 MiB");
    }
}

} // namespace cairn
