/// Printing to the terminal: lines, a pager and a progress bar, with text from files made safe.
#pragma once

#include "core/base/context.h"

#include <string>

namespace cairn::cli {

enum class Style : std::uint8_t { Plain, Heading, Faint, Good, Bad };

/// The columns that output should fit, or the largest number where it goes to a file or a pipe.
std::size_t outputWidth();
/// In colour where that is wanted.
std::string styled(const std::string& safeText, Style style);
/// Writes to stdout as it is, so text from a file has to be made safe first.
void print(std::string_view text);
/// One line of any text, made safe.
void printLine(std::string_view text, Style style = Style::Plain);
/// The same for sentences, which are broken between words to fit. Further lines are indented by `hanging` more.
void printText(std::string_view text, Style style = Style::Plain, std::size_t hanging = 2);
/// One line of any text on stderr.
void complain(std::string_view message);
/// Draws a bar on stderr where that is a terminal and the work takes a while. Safe from any thread.
void showProgress(Progress progress);

/// On a terminal, holds all further output back, so that `finishOutput` can page it if it is long.
void allowPaging(std::stop_token stop);
/// Shows what was held back, and then the complaints that came after its start.
void releaseOutput();
/// The same, and throws if any output could not be written.
void finishOutput();

} // namespace cairn::cli
