/// Guesses which command a mistyped word was meant to be.
#pragma once

#include <span>
#include <string>

namespace cairn::cli {

/// The choice that a mistyped word is within two edits of, or "".
std::string nearestWord(std::string_view typed, std::span<const std::string> choices);

} // namespace cairn::cli
