/// Aligned columns that fit the terminal's width.
#pragma once

#include "app/cli/terminal.h"

#include <vector>

namespace cairn::cli {

struct Cell {
    Cell(std::string_view anyText, Style cellStyle = Style::Plain);
    Cell(const std::string& anyText) : Cell(std::string_view(anyText)) {}
    Cell(const char* anyText) : Cell(std::string_view(anyText)) {}

    std::string text;
    Style style;
};

/// Columns with nothing in them are left out.
class Table {
public:
    enum class Align : std::uint8_t { Left, Right };
    /// What becomes of a column where the terminal is too narrow, in the order in which they give way.
    enum class Fit : std::uint8_t {
        Yielding, ///< Loses the middle of its texts, down to two fifths of the terminal, and then is `Elided`.
        Optional, ///< Is left out, the rightmost first.
        Elided,   ///< Loses the middle of its texts.
        Whole,
        Remark, ///< Of the last column: a text that does not fit goes on the lines below its row.
    };

    void addColumn(std::string_view title, Align align = Align::Left, Fit fit = Fit::Whole);
    void addRow(std::vector<Cell> cells) { rows_.push_back(std::move(cells)); }
    /// Nothing is then left out or cut short.
    void keepWhole() { isWhole_ = true; }
    /// Returns how many columns it had no room for.
    std::size_t print(std::string_view indent = "  ") const;

private:
    struct Column {
        Align align;
        Fit fit;
    };
    using Widths = std::vector<std::size_t>;

    Widths naturalWidths() const;
    std::size_t narrow(Widths& widths, std::size_t room) const;
    void printRow(const std::vector<Cell>& row, const Widths& widths, std::string_view indent) const;

    std::vector<Cell> titles_;
    std::vector<Column> columns_;
    std::vector<std::vector<Cell>> rows_;
    bool isWhole_ = false;
};

} // namespace cairn::cli
