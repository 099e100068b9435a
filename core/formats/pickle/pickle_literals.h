/// The encodings of numbers, strings and names inside pickles.
#pragma once

#include "core/document/value.h"

namespace cairn {

/// Decimal text, as the INT and LONG opcodes hold.
Value parsePickleInteger(Arena& arena, std::string_view text);
/// Little-endian two's complement of any length.
Value decodePickleLong(Arena& arena, std::string_view bytes);
/// The bytes from which `decodePickleLong` would make a big integer with these digits.
std::string encodePickleLong(std::string_view digits);
/// A Python 2 string's `repr`.
std::string unquotePickleString(std::string_view text);
/// Python's raw-unicode-escape, to UTF-8.
std::string decodeRawUnicode(std::string_view text);
/// "module.name", with Python 2's module names brought up to date.
std::string qualifiedName(std::string_view module, std::string_view name);

} // namespace cairn
