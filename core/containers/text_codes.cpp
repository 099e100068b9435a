#include "core/containers/text_codes.h"

#include "core/base/error.h"

#include <charconv>

namespace cairn {

std::string decodeBase64(std::string_view text) {
    constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    std::size_t bits = 0;
    std::size_t bitCount = 0;
    for (const char symbol : text) {
        const std::size_t value = alphabet.find(symbol);
        if (value == std::string_view::npos)
            continue;
        bits = (bits << 6U) | value;
        bitCount += 6;
        if (bitCount >= 8) {
            bitCount -= 8;
            bytes += static_cast<char>((bits >> bitCount) & 0xFFU);
        }
    }
    return bytes;
}

std::string decodeHex(std::string_view text) {
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); at += 2) {
        const std::string_view pair = text.substr(at, 2);
        unsigned char value = 0;
        if (std::from_chars(pair.data(), pair.data() + pair.size(), value, 16).ptr - pair.data() != 2)
            throwCorrupt("its hexadecimal text is malformed");
        bytes += static_cast<char>(value);
    }
    return bytes;
}

} // namespace cairn
