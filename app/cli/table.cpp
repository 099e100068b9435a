#include "app/cli/table.h"

#include "core/base/display.h"
#include "core/base/unicode.h"

#include <algorithm>

namespace cairn::cli {
namespace {

/// So that one long cell cannot pad every other row.
constexpr std::size_t widestColumn = 100;
constexpr std::size_t narrowestElided = 16;
/// Room is made for remarks up to this long.
constexpr std::size_t shortRemark = 16;
constexpr std::size_t gap = 2;

std::string elided(std::string_view text, std::size_t width) {
    if (terminalWidth(text) <= width)
        return std::string(text);
    std::size_t used = 1;
    std::size_t headEnd = 0;
    std::size_t tailStart = text.size();
    for (bool takesTail = true;; takesTail = !takesTail) {
        std::size_t first = takesTail ? tailStart - 1 : headEnd;
        std::size_t end = first + 1;
        while (first > 0 && isContinuationByte(text[first]))
            --first;
        while (end < text.size() && isContinuationByte(text[end]))
            ++end;
        used += terminalWidth(text.substr(first, end - first));
        if (used > width)
            return std::string(text.substr(0, headEnd)).append("…").append(text.substr(tailStart));
        if (takesTail)
            tailStart = first;
        else
            headEnd = end;
    }
}

std::size_t totalOf(const std::vector<std::size_t>& widths) {
    std::size_t total = 0;
    for (const std::size_t width : widths)
        total += width > 0 ? width + gap : 0;
    return total - std::min(total, gap);
}

void pack(const Cell& cell, std::string& row) {
    row.append(1, static_cast<char>(cell.style)).append(cell.text).append(1, '\0');
}

} // namespace

Cell::Cell(std::string_view anyText, Style cellStyle) : text(printable(anyText)), style(cellStyle) {}

void Table::addColumn(std::string_view title, Align align, Fit fit) {
    pack({title, Style::Faint}, titles_);
    columns_.push_back({align, fit});
}

void Table::addRow(const std::vector<Cell>& cells) {
    std::string& row = rows_.emplace_back();
    for (const Cell& cell : cells)
        pack(cell, row);
    row.shrink_to_fit();
}

std::vector<Table::CellView> Table::cellsOf(std::string_view row) {
    std::vector<CellView> cells;
    while (!row.empty()) {
        const std::size_t end = row.find('\0', 1);
        cells.push_back({row.substr(1, end - 1), static_cast<Style>(row.front())});
        row.remove_prefix(end + 1);
    }
    return cells;
}

Table::Widths Table::naturalWidths() const {
    Widths widths(columns_.size());
    const std::vector<CellView> titles = cellsOf(titles_);
    for (const std::string& packed : rows_) {
        const std::vector<CellView> row = cellsOf(packed);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::size_t width = terminalWidth(row[i].text);
            const bool goesBelow = columns_[i].fit == Fit::Remark && width > shortRemark;
            if (!row[i].text.empty())
                widths[i] =
                    std::max({widths[i], goesBelow ? 1 : std::min(width, widestColumn), terminalWidth(titles[i].text)});
        }
    }
    return widths;
}

std::size_t Table::narrow(Widths& widths, std::size_t room) const {
    const Widths natural = widths;
    const auto excess = [&] { return totalOf(widths) - std::min(totalOf(widths), room); };
    const auto shrink = [&](Fit fit, std::size_t least) {
        for (std::size_t i = 0; i < widths.size(); ++i) {
            if (columns_[i].fit == fit && widths[i] > least)
                widths[i] -= std::min(excess(), widths[i] - least);
        }
    };
    shrink(Fit::Yielding, std::max(room / 5 * 2, narrowestElided));
    std::size_t dropped = 0;
    for (std::size_t i = widths.size(); i-- > 0 && excess() > 0;) {
        if (columns_[i].fit == Fit::Optional && widths[i] > 0) {
            widths[i] = 0;
            ++dropped;
        }
    }
    shrink(Fit::Yielding, narrowestElided);
    shrink(Fit::Elided, narrowestElided);
    for (std::size_t i = 0; i < widths.size(); ++i) {
        if (columns_[i].fit == Fit::Yielding && totalOf(widths) < room)
            widths[i] += std::min(natural[i] - widths[i], room - totalOf(widths));
    }
    return dropped;
}

void Table::printRow(const std::vector<CellView>& row, const Widths& widths, std::string_view indent) const {
    const bool mayCut = !isWhole_ && outputWidth() < std::string::npos;
    std::string line(indent);
    std::size_t used = indent.size();
    const CellView* below = nullptr;
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (widths[i] == 0)
            continue;
        const Fit fit = columns_[i].fit;
        const bool isCut = mayCut && fit != Fit::Whole && fit != Fit::Remark;
        const std::string text = isCut ? elided(row[i].text, widths[i]) : std::string(row[i].text);
        const std::size_t width = terminalWidth(text);
        if (fit == Fit::Remark && width > shortRemark && used + width > outputWidth()) {
            below = &row[i];
            continue;
        }
        const std::string padding(widths[i] - std::min(widths[i], width), ' ');
        const std::string shown = styled(text, row[i].style);
        line.append(columns_[i].align == Align::Right ? padding + shown : shown + padding).append(gap, ' ');
        used += padding.size() + width + gap;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty())
        cli::print(line + '\n');
    if (below != nullptr)
        printText(std::string(indent).append("    ").append(below->text), below->style, 0);
}

std::size_t Table::print(std::string_view indent) const {
    Widths widths = naturalWidths();
    const std::size_t dropped = isWhole_ ? 0 : narrow(widths, outputWidth() - std::min(outputWidth(), indent.size()));
    printRow(cellsOf(titles_), widths, indent);
    for (const std::string& row : rows_)
        printRow(cellsOf(row), widths, indent);
    return dropped;
}

} // namespace cairn::cli
