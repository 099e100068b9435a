#include "core/base/unicode.h"

#include "core/base/cursor.h"
#include "core/base/error.h"

#include <utf8.h>
#include <utf8proc.h>

#include <bit>

namespace cairn {

std::optional<Character> firstCharacter(std::string_view text) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    if (length <= 0)
        return std::nullopt;
    return Character{static_cast<char32_t>(code), static_cast<std::size_t>(length)};
}

void appendUtf8(std::string& out, char32_t code) {
    constexpr char32_t replacement = 0xFFFD;
    const bool isCharacter = utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code));
    utf8::unchecked::append(isCharacter ? code : replacement, std::back_inserter(out));
}

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
    std::u16string units;
    for (std::size_t offset = 0; offset + 2 <= bytes.size(); offset += 2) {
        const auto unit = loadLittle<std::uint16_t>(bytes, offset);
        units += static_cast<char16_t>(bigEndian ? std::rotl(unit, 8) : unit);
    }
    std::string text;
    try {
        utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    } catch (const utf8::exception&) {
        throwCorrupt("it starts as UTF-16, but holds half a character");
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

std::size_t terminalWidth(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        const Character character = firstCharacter(text).value_or(Character{'?', 1});
        width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(character.code));
        text.remove_prefix(character.bytes);
    }
    return width;
}

} // namespace cairn
