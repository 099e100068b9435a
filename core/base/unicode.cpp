#include "core/base/unicode.h"

#include "core/base/cursor.h"

#include <array>

namespace cairn {
namespace {

constexpr bool isCharacter(char32_t code) {
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

} // namespace

std::optional<Character> firstCharacter(std::string_view text) {
    if (text.empty())
        return std::nullopt;
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0)
        return Character{lead, 1};
    if (length == 1 || length > 4 || length > text.size())
        return std::nullopt;
    char32_t code = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if (!isContinuationByte(byte))
            return std::nullopt;
        code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    if (code < smallest.at(length) || !isCharacter(code))
        return std::nullopt;
    return Character{code, length};
}

void appendUtf8(std::string& out, char32_t code) {
    if (!isCharacter(code))
        code = 0xFFFD;
    if (code < 0x80) {
        out += static_cast<char>(code);
        return;
    }
    const int following = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
    out += static_cast<char>((0xFF80U >> following) | code >> (6 * following));
    for (int i = following - 1; i >= 0; --i)
        out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
    const auto unitAt = [&](std::size_t offset) -> char32_t {
        const auto unit = loadLittle<std::uint16_t>(bytes, offset);
        return bigEndian ? std::rotl(unit, 8) : unit;
    };
    std::string text;
    for (std::size_t offset = 0; offset + 2 <= bytes.size(); offset += 2) {
        char32_t code = unitAt(offset);
        if ((code & 0xFC00) == 0xD800 && offset + 4 <= bytes.size() && (unitAt(offset + 2) & 0xFC00) == 0xDC00) {
            offset += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unitAt(offset) & 0x3FF));
        }
        appendUtf8(text, code);
    }
    return text;
}

std::string fromUtf32(std::string_view bytes) {
    std::string text;
    for (std::size_t offset = 0; offset + 4 <= bytes.size(); offset += 4)
        appendUtf8(text, loadLittle<char32_t>(bytes, offset));
    while (text.ends_with('\0'))
        text.pop_back();
    return text;
}

} // namespace cairn
