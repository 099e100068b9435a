/// Any bytes as one word of Cairn's own stored files. File names are any bytes, which JSON cannot hold.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

/// Writes each byte that is not visible ASCII as `%XX`.
std::string escapedField(std::string_view text);
std::string unescapedField(std::string_view text);
/// Sixteen hexadecimal digits, the same in every release, for naming a file after a path.
std::string fileNameFor(std::string_view path);

} // namespace cairn
