/// How a msgpack tree refers to an array that lies outside it. One format finds these, and another fills them in.
#pragma once

#include <string_view>

namespace cairn {

/// The array's name follows it.
constexpr std::string_view placeholderPrefix = "PLACEHOLDER://";
/// Why such an array is unread, for as long as it is not filled in.
constexpr std::string_view placeholderCause = "it lies in a folder beside the file, which Cairn does not read";

} // namespace cairn
