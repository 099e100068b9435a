/// The size of the terminal, and the user's pager for what does not fit on it.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

namespace cairn {

struct TerminalSize {
    std::size_t columns = 0; ///< 0 where it is unknown.
    std::size_t rows = 0;
};

/// Of standard output. COLUMNS and LINES override what the terminal says.
TerminalSize terminalSize();
/// CAIRN_PAGER, PAGER or less. "" where the user has turned paging off, or the terminal is too plain for less.
std::string pagerCommand();
/// Feeds the text to the command's standard input, and waits until the user leaves it. The command is the user's own
/// and goes through the shell; the text never does. Returns false where it could not be run, so that nothing was shown.
bool showInPager(const std::string& command, std::string_view text, const std::stop_token& stop);

} // namespace cairn
