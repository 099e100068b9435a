/// The core's remedies in the words of the command line.
#pragma once

#include "core/base/remedy.h"

#include <exception>
#include <span>
#include <vector>

namespace cairn::cli {

/// What to type, or "" where there is no remedy.
std::string worded(const Advice& advice);
/// The text, and then what to type.
std::string worded(const Note& note);
std::vector<std::string> worded(std::span<const Note> notes);
std::string worded(const std::exception& failure);

} // namespace cairn::cli
