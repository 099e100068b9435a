/// Decoding the bytes that JSON files hold as text.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

/// Skips whatever is not of the alphabet, as Python's `b64decode` does.
std::string decodeBase64(std::string_view text);
/// Throws where the text is not pairs of hexadecimal digits.
std::string decodeHex(std::string_view text);

} // namespace cairn
