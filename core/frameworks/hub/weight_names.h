/// What transformers calls the weights of its models.
#pragma once

#include <string>
#include <string_view>

namespace cairn {

/// Equal for the spellings of one weight in different releases, which move whole towers from one holder to another.
std::string looseName(std::string_view name);
/// Whether a weight lies in a head for some task, which stands beside the bare model.
bool isHeadName(std::string_view name);
/// Why `from_pretrained` would not know weights of such a name, or "".
std::string_view whyForeign(std::string_view weightName);

} // namespace cairn
