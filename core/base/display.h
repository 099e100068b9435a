/// Text for people, the same in the terminal and the window.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cairn {

/// Valid UTF-8 on one line: control characters, direction overrides and stray bytes become visible escapes.
std::string printable(std::string_view text);
/// Cuts at a character boundary, ending with an ellipsis.
std::string shortened(std::string_view text, std::size_t maximumBytes);
/// One CSV field of text, which no spreadsheet takes for a formula.
std::string csvText(std::string_view text);

/// Decimal units: "48.2 kB".
std::string formatBytes(std::uint64_t bytes);
/// With thousands separators.
std::string formatCount(std::int64_t count);
/// "3 tensors", "1 tensor".
std::string formatCount(std::size_t count, std::string_view noun);
/// Whole numbers in full, others to `digits` significant digits.
std::string formatNumber(double value, int digits = 5);
/// As short as a table's cell wants it: "1.1e-3" for 0.0011244561, and "0.727" for 0.72684.
std::string formatBrief(double value, int digits = 3);
/// "now", "5 min ago", "3 h ago" or "2 d ago".
std::string formatAge(std::int64_t seconds);
/// "10 × 4", or "scalar".
std::string formatShape(std::span<const std::int64_t> shape);

} // namespace cairn
