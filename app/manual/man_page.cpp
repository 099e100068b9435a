#include "app/manual/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::cli {
namespace {

constexpr std::string_view opening = R"(.SH NAME
cairn, cairn\-gui \- browse, check, prune and export machine-learning checkpoints
.SH SYNOPSIS
.B cairn
.I COMMAND PATH
.RI [ FLAG ...]
.br
.B cairn\-gui
.RI [ PATH ...]
.SH DESCRIPTION
Cairn reads the save folders of training runs, and shows which checkpoint is best, which are sound and which can go.
It runs nothing from a file.
.B cairn\-gui
is its window, and
.B cairn
needs no display.
.PP
A path may be remote:
.IR s3://bucket/prefix ,
.IR sftp://user@host/path ,
or
.I NAME:path
for a remote of
.BR rclone (1).
.SH COMMANDS
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
.B check
or
.B diff
found something.
.TP
.B 2
An error, whose message names the file and the cause.
.TP
.B 130
Stopped by Ctrl-C, with nothing half-written.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.TP
.BR CAIRN_PAGER ", " PAGER
The pager for output that is longer than the terminal. It is
.B less
where neither is set, and none where it is empty.
.TP
.BR COLUMNS ", " LINES
The size that output should fit.
.TP
.B AWS_ENDPOINT_URL
Names an S3 provider other than AWS.
.SH FILES
.TP
.I ~/.config/cairn/cairn.ini
The window's settings.
.TP
.I ~/.cache/cairn/
The index of remote files, which is safe to delete.
.SH SEE ALSO
The manual is in
.I share/doc/cairn
below the folder that Cairn is installed in.
)";

std::string roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char c : text) {
        if (c == '-')
            escaped += "\\-";
        else if (c == '\\')
            escaped += "\\e";
        else if (c == '`' || c == '\'')
            escaped += "\\(aq";
        else
            escaped += c;
    }
    return escaped;
}

std::string entryFor(const FlagHelp& flag) {
    const std::string value = flag.choices.empty() ? flag.value : fmt::to_string(fmt::join(flag.choices, "|"));
    return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", roff(fmt::to_string(fmt::join(flag.names, ", "))),
                       roff(value), roff(flag.description));
}

} // namespace

std::string manPage(const ProgramHelp& program) {
    std::string page = fmt::format(".TH CAIRN 1 \"\" \"Cairn {}\" \"User Commands\"\n{}", program.version, opening);
    for (const CommandHelp& command : program.commands) {
        page += fmt::format(".SS \"cairn {} {}\"\n{}.\n", command.name, command.operands, roff(command.description));
        for (const Example& example : command.examples)
            page += fmt::format(".TP\n\\fB{}\\fR\n{}.\n", roff(example.line), roff(example.purpose));
        for (const FlagHelp& flag : command.flags) {
            if (flag.names.back() != "--help")
                page += entryFor(flag);
        }
    }
    return page.append(closing);
}

} // namespace cairn::cli
