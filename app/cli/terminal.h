/// Printing to the terminal: lines, tables and a progress bar, with text from files made safe.
#pragma once

#include "core/base/context.h"

#include <string>
#include <vector>

namespace cairn::cli {

enum class Style : std::uint8_t { Plain, Heading, Faint, Good, Bad };

/// Writes to stdout as it is, so text from a file has to be made safe first.
void print(std::string_view text);
/// One line of any text, made safe, in colour where that is wanted.
void printLine(std::string_view text, Style style = Style::Plain);
/// One line of any text on stderr.
void complain(std::string_view message);
/// Draws a bar on stderr where that is a terminal and the work takes a while. Safe from any thread.
void showProgress(Progress progress);
/// Throws if any output could not be written.
void finishOutput();

struct Cell {
    Cell(std::string_view anyText, Style cellStyle = Style::Plain);
    Cell(const std::string& anyText) : Cell(std::string_view(anyText)) {}
    Cell(const char* anyText) : Cell(std::string_view(anyText)) {}

    std::string text;
    Style style;
};

/// Aligned columns. Columns with nothing in them are left out.
class Table {
public:
    enum class Align : std::uint8_t { Left, Right };

    void addColumn(std::string_view title, Align align = Align::Left);
    void addRow(std::vector<Cell> cells) { rows_.push_back(std::move(cells)); }
    void print(std::string_view indent = "  ") const;

private:
    std::vector<Cell> titles_;
    std::vector<Align> aligns_;
    std::vector<std::vector<Cell>> rows_;
};

} // namespace cairn::cli
