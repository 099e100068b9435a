/// What transformers calls the weights of its models.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

/// Equal for the spellings of one weight in different releases, which move whole towers from one holder to another.
std::string looseName(std::string_view name);
/// Whether a weight lies in a head for some task, which stands beside the bare model.
bool isHeadName(std::string_view name);
/// Why `from_pretrained` would not know a weight of that name from a file of that format, or "".
std::string_view whyForeign(std::string_view weightName, std::string_view format);

} // namespace cairn
