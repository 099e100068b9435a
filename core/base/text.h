/// Searching, splitting and comparing text, and reading numbers from it, in no locale.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

constexpr bool isDigit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool isLetter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> options);
std::string lowercase(std::string_view text);
bool equalsIgnoringCase(std::string_view a, std::string_view b);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The lower-case runs of letters and digits, also split at camelCase humps.
std::vector<std::string> words(std::string_view name);
/// Orders runs of digits by value, so that "step9" precedes "step10".
bool naturalLess(std::string_view a, std::string_view b);
/// `*` and `?` match any characters, dots and slashes included; `[...]` matches a set.
bool matchesGlob(const std::string& pattern, std::string_view text);

/// The whole text must be the number. Independent of the locale.
std::optional<std::int64_t> parseInteger(std::string_view text);
/// Also takes "nan" and "inf" in any case.
std::optional<double> parseNumber(std::string_view text);
/// The value as an integer, where it is one that fits.
std::optional<std::int64_t> wholeNumber(double value);

} // namespace cairn
