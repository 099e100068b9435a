#include "core/base/display.h"

#include "core/base/text.h"
#include "core/base/unicode.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

bool isInvisibleControl(char32_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

} // namespace

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
        return std::string(text);
    std::string out;
    out.reserve(text.size());
    while (!text.empty()) {
        const auto character = firstCharacter(text);
        const std::size_t length = character ? character->bytes : 1;
        if (character && !isInvisibleControl(character->code))
            out += text.substr(0, length);
        else if (length == 1)
            out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        else
            out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character->code));
        text.remove_prefix(length);
    }
    return out;
}

std::string shortened(std::string_view text, std::size_t maximumBytes) {
    if (text.size() <= maximumBytes)
        return std::string(text);
    while (maximumBytes > 0 && isContinuationByte(text[maximumBytes]))
        --maximumBytes;
    return std::string(text.substr(0, maximumBytes)) + "…";
}

std::string csvText(std::string_view text) {
    std::string field = printable(text);
    const std::string_view visible = trimmed(field);
    if (!visible.empty() && contains("=+-@", visible.substr(0, 1)))
        field.insert(field.begin(), '\'');
    if (field.find_first_of(",;\"") == std::string::npos)
        return field;
    std::string quoted = "\"";
    for (const char c : field)
        quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

std::string formatBytes(std::uint64_t bytes) {
    if (bytes < 1000)
        return fmt::format("{} B", bytes);
    constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
    double value = static_cast<double>(bytes) / 1000;
    std::size_t unit = 0;
    for (; value >= 999.95; ++unit)
        value /= 1000;
    return fmt::format("{:.1f} {}", value, units.at(unit));
}

std::string formatCount(std::int64_t count) {
    std::string digits = std::to_string(count);
    const std::size_t sign = count < 0 ? 1 : 0;
    for (std::size_t end = digits.size(); end > 3 + sign; end -= 3)
        digits.insert(end - 3, 1, ',');
    return digits;
}

std::string formatCount(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", formatCount(static_cast<std::int64_t>(count)), noun, count == 1 ? "" : "s");
}

std::string formatNumber(double value, int digits) {
    if (std::isnan(value))
        return "nan";
    if (std::abs(value) < 1e12 && wholeNumber(value))
        return std::to_string(static_cast<std::int64_t>(value));
    return fmt::format("{:.{}g}", value, digits);
}

std::string formatBrief(double value, int digits) {
    const double size = std::abs(value);
    if (!std::isfinite(value) || size == 0 || (size < 1e7 && wholeNumber(value)))
        return formatNumber(value);
    if (size >= 0.01 && size < 1e5) {
        const int whole = size < 1 ? 0 : static_cast<int>(std::log10(size));
        return fmt::format("{:.{}f}", value, std::max(digits - whole, 0));
    }
    const std::string text = fmt::format("{:.{}e}", value, std::max(digits - 2, 0));
    const std::size_t mark = text.find('e');
    return fmt::format("{}e{}", text.substr(0, mark), std::stoi(text.substr(mark + 1)));
}

std::string formatAge(std::int64_t seconds) {
    const std::int64_t minutes = seconds / 60;
    if (minutes < 1)
        return "now";
    if (minutes < 120)
        return fmt::format("{} min ago", minutes);
    const std::int64_t hours = minutes / 60;
    return hours < 48 ? fmt::format("{} h ago", hours) : fmt::format("{} d ago", hours / 24);
}

std::string formatShape(std::span<const std::int64_t> shape) {
    return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " × "));
}

} // namespace cairn
