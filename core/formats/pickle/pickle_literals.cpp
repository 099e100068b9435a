#include "core/formats/pickle/pickle_literals.h"

#include "core/base/text.h"
#include "core/base/unicode.h"

#include <fmt/format.h>

#include <charconv>

namespace cairn {
namespace {

std::uint32_t takeHex(std::string_view& text, std::size_t digits) {
    std::uint32_t value = 0;
    const std::string_view hex = text.substr(0, digits);
    if (hex.size() < digits ||
        std::from_chars(hex.data(), hex.data() + hex.size(), value, 16).ptr != hex.data() + hex.size())
        throwCorrupt("the pickle holds a malformed escape");
    text.remove_prefix(digits);
    return value;
}

char takeCharacter(std::string_view& text) {
    const char first = text.front();
    text.remove_prefix(1);
    return first;
}

/// In two's complement, lowest byte first.
std::string negated(std::string bytes) {
    bool carry = true;
    for (char& byte : bytes) {
        byte = static_cast<char>(~byte + (carry ? 1 : 0));
        carry = carry && byte == 0;
    }
    return bytes;
}

/// Hexadecimal, since converting to decimal takes quadratic time.
std::string hexadecimalDigits(std::string_view bytes, bool negative) {
    const std::string magnitude = negative ? negated(std::string(bytes)) : std::string(bytes);
    std::string digits;
    for (std::size_t i = magnitude.size(); i-- > 0;)
        fmt::format_to(std::back_inserter(digits), "{:02x}", static_cast<unsigned char>(magnitude[i]));
    return (negative ? "-0x" : "0x") + digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

/// The lowest byte comes first in what these two return.
std::string bytesOfHexadecimal(std::string_view digits) {
    std::string bytes;
    while (!digits.empty()) {
        const std::size_t length = std::min<std::size_t>(2, digits.size());
        std::string_view pair = digits.substr(digits.size() - length);
        bytes += static_cast<char>(takeHex(pair, length));
        digits.remove_suffix(length);
    }
    return bytes;
}

std::string bytesOfDecimal(std::string_view digits) {
    if (digits.size() > 4300)
        throw Error(ErrorCode::Limit, "an integer is longer than Python's limit of 4,300 digits");
    std::string bytes;
    for (const char digit : digits) {
        auto carry = static_cast<unsigned>(digit - '0');
        for (char& byte : bytes) {
            carry += static_cast<unsigned char>(byte) * 10U;
            byte = static_cast<char>(carry);
            carry >>= 8;
        }
        if (carry != 0)
            bytes += static_cast<char>(carry);
    }
    return bytes;
}

/// Python 3's name for one of Python 2's built-in types.
std::string_view modernBuiltin(std::string_view name) {
    if (name == "xrange")
        return "range";
    if (name == "unicode")
        return "str";
    return name == "long" ? "int" : name;
}

} // namespace

Value parsePickleInteger(Arena& arena, std::string_view text) {
    text = trimmed(text);
    if (text == "00" || text == "01")
        return Value(text == "01");
    if (text.ends_with('L'))
        text.remove_suffix(1);
    if (const auto value = parseInteger(text))
        return Value(*value);
    const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
    if (digits.empty() || !std::ranges::all_of(digits, isDigit))
        throwCorrupt("the pickle holds a malformed integer");
    return {Kind::BigInteger, arena.copy(text)};
}

Value decodePickleLong(Arena& arena, std::string_view bytes) {
    const bool negative = !bytes.empty() && (bytes.back() & 0x80) != 0;
    if (bytes.size() > sizeof(std::int64_t))
        return {Kind::BigInteger, arena.copy(hexadecimalDigits(bytes, negative))};
    std::int64_t value = negative ? -1 : 0;
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    return Value(value);
}

std::string encodePickleLong(std::string_view digits) {
    const bool negative = digits.starts_with('-');
    digits.remove_prefix(negative ? 1 : 0);
    std::string bytes = digits.starts_with("0x") ? bytesOfHexadecimal(digits.substr(2)) : bytesOfDecimal(digits);
    bytes += '\0';
    return negative ? negated(bytes) : bytes;
}

std::string unquotePickleString(std::string_view text) {
    text = trimmed(text);
    if (text.size() < 2 || text.front() != text.back() || (text.front() != '\'' && text.front() != '"'))
        throwCorrupt("the pickle holds a string without quotes");
    text = text.substr(1, text.size() - 2);
    std::string out;
    while (!text.empty()) {
        const char character = takeCharacter(text);
        if (character != '\\' || text.empty()) {
            out += character;
            continue;
        }
        const char escape = takeCharacter(text);
        const std::size_t named = std::string_view("nrt").find(escape);
        if (escape == 'x')
            out += static_cast<char>(takeHex(text, 2));
        else
            out += named == std::string_view::npos ? escape : "\n\r\t"[named];
    }
    return out;
}

std::string decodeRawUnicode(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        char32_t code = static_cast<unsigned char>(takeCharacter(text));
        if (code == '\\' && (text.starts_with('u') || text.starts_with('U'))) {
            const std::size_t digits = takeCharacter(text) == 'u' ? 4 : 8;
            code = takeHex(text, digits);
        }
        appendUtf8(out, code);
    }
    return out;
}

std::string qualifiedName(std::string_view module, std::string_view name) {
    if (module == "__builtin__")
        return fmt::format("builtins.{}", modernBuiltin(name));
    if (module == "copy_reg")
        module = "copyreg";
    std::string qualified;
    qualified.reserve(module.size() + 1 + name.size());
    qualified.append(module).append(1, '.').append(name);
    return qualified;
}

} // namespace cairn
