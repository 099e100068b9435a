/// Reading text files, however an editor or a spreadsheet saved them.
#pragma once

#include "core/base/context.h"
#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

/// UTF-8 with '\n' line ends, whatever byte-order mark, UTF-16 encoding or line ends the bytes have.
std::string normalizedText(std::string bytes);
/// A whole file as it is. Refuses one larger than `limit`.
std::string readWholeFile(const std::string& path, std::uint64_t limit, const Context& context);
/// The same, normalized.
std::string readTextFile(const std::string& path, std::uint64_t limit, const Context& context);
/// Removes the first line from `text` and returns it.
std::string_view takeLine(std::string_view& text);

} // namespace cairn
