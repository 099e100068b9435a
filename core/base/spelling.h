/// Guesses which command, flag or name a mistyped word was meant to be.
#pragma once

#include <span>
#include <string>

namespace cairn {

/// The choice that the word is a slip or two away from, or else the shortest that it is a part of. "" for none.
std::string nearestWord(std::string_view typed, std::span<const std::string> choices);

} // namespace cairn
