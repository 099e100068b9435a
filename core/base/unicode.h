/// UTF-8, and how wide its characters are in a terminal.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cairn {

struct Character {
    char32_t code;
    std::size_t bytes;
};

constexpr bool isContinuationByte(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

/// Nothing where `text` does not start with well-formed UTF-8.
std::optional<Character> firstCharacter(std::string_view text);
/// Appends U+FFFD for what is not a character.
void appendUtf8(std::string& out, char32_t code);
/// Throws for half of a surrogate pair.
std::string fromUtf16(std::string_view bytes, bool bigEndian);
/// Little-endian, and without the zeros that pad NumPy's strings.
std::string fromUtf32(std::string_view bytes);
/// How many columns the text takes, where a Chinese character takes two and an accent none.
std::size_t terminalWidth(std::string_view text);

} // namespace cairn
