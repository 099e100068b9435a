#include "core/base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fnmatch.h>

namespace cairn {
namespace {

constexpr bool isUpper(char c) {
    return c >= 'A' && c <= 'Z';
}

constexpr char toLower(char c) {
    return isUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
}

std::string_view takeDigits(std::string_view& text) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, isDigit) - text.begin());
    std::string_view digits = text.substr(0, length);
    text.remove_prefix(length);
    while (digits.starts_with('0'))
        digits.remove_prefix(1);
    return digits;
}

template <class Number>
std::optional<Number> parseEntireText(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    Number value{};
    const char* begin = text.data();
    const char* end = begin + text.size();
    const auto result = std::from_chars(begin, end, value);
    return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

} // namespace

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> options) {
    return std::ranges::find(options, text) != options.end();
}

std::string lowercase(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), toLower);
    return lower;
}

bool equalsIgnoringCase(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, toLower, toLower);
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::vector<std::string> words(std::string_view name) {
    std::vector<std::string> found;
    char previous = ' ';
    for (const char c : name) {
        if (isLetter(c) || isDigit(c)) {
            const bool hump = isUpper(c) && isLetter(previous) && !isUpper(previous);
            if (hump || !(isLetter(previous) || isDigit(previous)))
                found.emplace_back();
            found.back() += toLower(c);
        }
        previous = c;
    }
    return found;
}

bool naturalLess(std::string_view a, std::string_view b) {
    if (a == b)
        return false;
    // What both start with decides nothing, up to the number in which they part.
    auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    while (same > 0 && isDigit(a[same - 1]))
        --same;
    std::string_view left = a.substr(same);
    std::string_view right = b.substr(same);
    while (!left.empty() && !right.empty()) {
        if (isDigit(left[0]) && isDigit(right[0])) {
            const std::string_view x = takeDigits(left);
            const std::string_view y = takeDigits(right);
            if (x != y)
                return x.size() != y.size() ? x.size() < y.size() : x < y;
        } else if (left[0] != right[0]) {
            return static_cast<unsigned char>(left[0]) < static_cast<unsigned char>(right[0]);
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? a < b : left.empty();
}

bool matchesGlob(const std::string& pattern, std::string_view text) {
    return ::fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
    return parseEntireText<std::int64_t>(text);
}

std::optional<double> parseNumber(std::string_view text) {
    return parseEntireText<double>(text);
}

std::optional<std::int64_t> wholeNumber(double value) {
    if (!(std::abs(value) < 0x1p62) || value != std::floor(value))
        return std::nullopt;
    return static_cast<std::int64_t>(value);
}

} // namespace cairn
