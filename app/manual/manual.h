/// Writes the man page and the shell completions from what the parser says of itself.
#pragma once

#include "app/cli/command_line.h"

namespace cairn::cli {

std::string manPage(const ProgramHelp& program);
std::string bashCompletion(const ProgramHelp& program);
std::string zshCompletion(const ProgramHelp& program);
std::string fishCompletion(const ProgramHelp& program);

} // namespace cairn::cli
