/// Aligned columns that fit the terminal's width.
#pragma once

#include "app/cli/terminal.h"

#include <deque>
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
    void addRow(const std::vector<Cell>& cells);
    /// Nothing is then left out or cut short.
    void keepWhole() { isWhole_ = true; }
    /// Returns how many columns it had no room for.
    std::size_t print(std::string_view indent = "  ") const;

private:
    struct Column {
        Align align;
        Fit fit;
    };
    struct CellView {
        std::string_view text;
        Style style;
    };
    using Widths = std::vector<std::size_t>;

    static std::vector<CellView> cellsOf(std::string_view row);
    Widths naturalWidths() const;
    std::size_t narrow(Widths& widths, std::size_t room) const;
    void printRow(const std::vector<CellView>& row, const Widths& widths, std::string_view indent) const;

    /// A table can have millions of cells, so a row is one string. Each cell there is its style, its text and a zero.
    std::deque<std::string> rows_;
    std::string titles_;
    std::vector<Column> columns_;
    bool isWhole_ = false;
};

} // namespace cairn::cli
