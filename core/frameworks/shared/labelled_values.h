/// Reading the "name: value" pairs that trainers print into their text logs.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cairn {

/// The numbers of a line such as "epoch: 3, lr: 1.0e-03 - valid loss: 0.25". Pairs end at a comma or at a dash between
/// spaces, and those whose value is no number are left out.
std::map<std::string, double> labelledValues(std::string_view line);

} // namespace cairn
