/// What `--help` prints: the commands, their flags and examples of each.
#pragma once

#include "app/cli/command_line.h"

namespace cairn::cli {

std::vector<Example> examplesOf(std::string_view command);
void printHelp(const ProgramHelp& program);
void printHelp(const CommandHelp& command);
/// The command that a mistyped word, or another tool's word for the same, may mean. "" for none.
std::string commandMeantBy(std::string_view typed, const ProgramHelp& program);
/// The same for a flag.
std::string flagMeantBy(std::string_view typed, const CommandHelp& command);

} // namespace cairn::cli
