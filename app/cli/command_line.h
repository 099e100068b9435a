/// The parser of the command line, and the help that it can give about itself.
#pragma once

#include "app/cli/commands.h"

#include <string>
#include <vector>

namespace cairn::cli {

/// Parses the arguments and runs the command that they name.
ExitCode runCommandLine(int count, char** arguments, Engine& engine);

struct FlagHelp {
    std::vector<std::string> names;
    std::string value; ///< What its value is called, or empty where it takes none.
    std::vector<std::string> choices;
    std::string description;
    bool isRequired = false;
};

struct Example {
    std::string line;
    std::string purpose;
};

struct CommandHelp {
    std::string name;
    std::string description;
    std::string operands;
    std::vector<FlagHelp> flags;
    std::vector<Example> examples;
};

struct ProgramHelp {
    std::string version;
    std::string description;
    std::vector<CommandHelp> commands;
};

/// Everything that the parser accepts, from which the man page and the shell completions are made.
ProgramHelp commandLineHelp();

} // namespace cairn::cli
