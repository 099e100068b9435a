#include "core/formats/tensorflow/snappy.h"

#include "core/base/cursor.h"

#include <optional>

namespace cairn::bundle {
namespace {

/// Three bytes give at most 64.
constexpr std::uint64_t largestRatio = 22;

/// Bytes that follow it, or else bytes that were given `distance` earlier.
struct Element {
    std::uint64_t length;
    std::optional<std::uint64_t> distance;
};

[[noreturn]] void throwBadBlock() {
    throwCorrupt("a compressed block of its index is corrupt");
}

std::uint64_t takeNumber(std::string_view& rest, std::size_t bytes) {
    if (bytes > rest.size())
        throwBadBlock();
    std::uint64_t number = 0;
    std::memcpy(&number, rest.data(), bytes);
    rest.remove_prefix(bytes);
    return number;
}

Element takeElement(std::string_view& rest) {
    constexpr std::uint64_t longestInTag = 60;
    const std::uint64_t tag = takeNumber(rest, 1);
    const std::uint64_t length = (tag >> 2) + 1;
    switch (tag & 3) {
    case 0:
        return {length <= longestInTag ? length : takeNumber(rest, length - longestInTag) + 1};
    case 1:
        return {(tag >> 2 & 7) + 4, tag >> 5 << 8 | takeNumber(rest, 1)};
    case 2:
        return {length, takeNumber(rest, 2)};
    default:
        return {length, takeNumber(rest, 4)};
    }
}

} // namespace

std::string_view unsnappy(std::string_view compressed, std::uint64_t size, Arena& arena) {
    if (size / largestRatio > compressed.size())
        throwBadBlock();
    const std::span<char> out = arena.array<char>(size);
    std::size_t done = 0;
    while (!compressed.empty()) {
        const auto [length, distance] = takeElement(compressed);
        if (length > size - done || (distance ? *distance == 0 || *distance > done : length > compressed.size()))
            throwBadBlock();
        // A copy may overlap what it writes, so it goes byte by byte.
        const char* source = distance ? &out[done - *distance] : compressed.data();
        for (std::size_t i = 0; i < length; ++i)
            out[done++] = source[i];
        compressed.remove_prefix(distance ? 0 : length);
    }
    if (done != size)
        throwBadBlock();
    return {out.data(), out.size()};
}

} // namespace cairn::bundle
