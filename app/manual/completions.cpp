#include "app/manual/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::cli {
namespace {

bool takesPath(const FlagHelp& flag) {
    return flag.value == "OUT" || flag.value == "DIR" || flag.value == "FILE" || flag.value == "CKPT";
}

/// Single quotes, in the one way that all three shells read alike.
std::string shellWord(std::string_view text) {
    std::string word = "'";
    for (const char c : text)
        word += c == '\'' ? "'\\''" : std::string(1, c);
    return word + '\'';
}

std::string zshSpec(const FlagHelp& flag, const std::string& name) {
    std::string spec = fmt::format("*{}[{}]", name, flag.description);
    if (!flag.choices.empty())
        spec += fmt::format(":{}:({})", flag.value, fmt::join(flag.choices, " "));
    else if (!flag.value.empty())
        spec += fmt::format(":{}:{}", flag.value, takesPath(flag) ? "_files" : " ");
    return shellWord(spec);
}

} // namespace

std::string bashCompletion(const ProgramHelp& program) {
    std::string commands;
    std::string values;
    std::string flags;
    for (const CommandHelp& command : program.commands) {
        commands += command.name + ' ';
        std::string names;
        for (const FlagHelp& flag : command.flags) {
            for (const std::string& name : flag.names) {
                names += name + ' ';
                if (!flag.value.empty() && !takesPath(flag))
                    values +=
                        fmt::format("    '{} {}') words='{}' ;;\n", command.name, name, fmt::join(flag.choices, " "));
            }
        }
        flags += fmt::format("    '{} '*) [[ $2 == -* ]] || return 0; words='{}' ;;\n", command.name, names);
    }
    // Returning with no reply lets the shell complete a path.
    return fmt::format(R"sh(_cairn() {{
    local words=
    ((COMP_CWORD > 1)) || words='{}--help --version'
    [[ $words ]] || case "${{COMP_WORDS[1]}} $3" in
{}{}    esac
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _cairn cairn
)sh",
                       commands, values, flags);
}

std::string zshCompletion(const ProgramHelp& program) {
    std::string commands;
    std::string cases;
    for (const CommandHelp& command : program.commands) {
        commands += "        " + shellWord(command.name + ':' + command.description) + '\n';
        cases += command.name + ") _arguments -S";
        for (const FlagHelp& flag : command.flags) {
            for (const std::string& name : flag.names)
                cases += " \\\n    " + zshSpec(flag, name);
        }
        cases += " \\\n    '*:path:_files' ;;\n";
    }
    return fmt::format(R"sh(#compdef cairn
if ((CURRENT == 2)); then
    local -a subcommands=(
{}    )
    _describe command subcommands
    return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                       commands, cases);
}

std::string fishCompletion(const ProgramHelp& program) {
    std::string script;
    for (const CommandHelp& command : program.commands) {
        script += fmt::format("complete -c cairn -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                              shellWord(command.description));
        for (const FlagHelp& flag : command.flags) {
            script += fmt::format("complete -c cairn -n '__fish_seen_subcommand_from {}'", command.name);
            for (const std::string& name : flag.names)
                script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
            if (!flag.value.empty())
                script += takesPath(flag) ? " -r" : fmt::format(" -x -a '{}'", fmt::join(flag.choices, " "));
            script += " -d " + shellWord(flag.description) + '\n';
        }
    }
    return script;
}

} // namespace cairn::cli
