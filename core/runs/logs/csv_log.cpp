#include "core/runs/logs/logs.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/runs/logs/logged_points.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t linesBeforeHeader = 20;
constexpr std::size_t mostColumns = 10'000;
constexpr std::size_t noColumn = SIZE_MAX;

std::string_view bareCell(std::string_view cell) {
    for (const std::string_view wrapper : {"=\"", "\"", "'"}) {
        cell = trimmed(cell);
        if (cell.starts_with(wrapper))
            cell.remove_prefix(wrapper.size());
    }
    cell = trimmed(cell.ends_with('"') ? cell.substr(0, cell.size() - 1) : cell);
    constexpr std::string_view noBreakSpace = "\xC2\xA0";
    while (cell.starts_with(noBreakSpace))
        cell.remove_prefix(noBreakSpace.size());
    while (cell.ends_with(noBreakSpace))
        cell.remove_suffix(noBreakSpace.size());
    return cell;
}

void splitRow(std::string_view line, char separator, std::vector<std::string_view>& cells) {
    cells.clear();
    bool quoted = false;
    std::size_t start = 0;
    for (std::size_t i = 0; i <= line.size() && cells.size() <= mostColumns; ++i) {
        if (i == line.size() || (line[i] == separator && !quoted)) {
            cells.push_back(i == start ? std::string_view() : bareCell(line.substr(start, i - start)));
            start = i + 1;
        } else if (line[i] == '"') {
            quoted = !quoted;
        }
    }
}

/// Counters are whole, so any mark before three digits groups thousands. In other numbers the last mark is decimal.
std::optional<double> parseCell(std::string_view cell, bool isCounter) {
    const bool groupsThousands =
        isCounter && cell.size() > 4 && !isDigit(cell[cell.size() - 4]) && cell[0] != '0' && !cell.ends_with(".000");
    if (const auto number = groupsThousands ? std::nullopt : parseNumber(cell))
        return number;
    const bool isPercentage = cell.ends_with('%');
    const std::size_t lastMark = cell.find_last_of(".,");
    const bool hasDecimals =
        !groupsThousands && lastMark != std::string_view::npos && cell.find(cell[lastMark]) == lastMark;
    std::string plain = cell.starts_with("\xE2\x88\x92") ? "-" : "";
    for (std::size_t i = plain.size() * 3; i < cell.size(); ++i) {
        if (hasDecimals && i == lastMark)
            plain += '.';
        else if (!contains(".,' %\xC2\xA0\xE2\x80\xAF", cell.substr(i, 1)))
            plain += cell[i];
    }
    const auto number = parseNumber(plain);
    return number && isPercentage ? *number / 100 : number;
}

struct Header {
    char separator = ',';
    std::vector<std::string> names;
    std::size_t step = noColumn;
    std::size_t epoch = noColumn;

    bool hasCounter() const { return step != noColumn || epoch != noColumn; }
};

Header parseHeader(std::string_view line, const LogColumns& columns) {
    Header header;
    for (const char separator : {';', '\t', '|'}) {
        if (std::ranges::count(line, separator) > std::ranges::count(line, header.separator))
            header.separator = separator;
    }
    std::vector<std::string_view> cells;
    splitRow(line, header.separator, cells);
    if (cells.size() > mostColumns)
        throw Error(ErrorCode::Limit, "it has more than the limit of 10,000 columns");
    bool wasRecased = false;
    for (const std::string_view cell : cells) {
        if (equalsIgnoringCase(cell, columns.step)) {
            header.step = header.names.size();
            wasRecased = wasRecased || cell != columns.step;
        } else if (equalsIgnoringCase(cell, columns.epoch)) {
            header.epoch = header.names.size();
            wasRecased = wasRecased || cell != columns.epoch;
        }
        header.names.emplace_back(cell);
    }
    // Where a spreadsheet recased the counters, it recased the metrics too, which loggers write in lower case.
    if (wasRecased)
        std::ranges::transform(header.names, header.names.begin(), lowercase);
    return header;
}

/// Passes over titles, comments and Excel's `sep=` line. Returns the number of lines taken.
std::size_t takeHeader(std::string_view& text, const LogColumns& columns, Header& header) {
    std::string_view rest = text;
    std::size_t taken = 0;
    std::size_t seen = 0;
    for (std::size_t lineNumber = 1; !rest.empty() && seen < linesBeforeHeader && !header.hasCounter(); ++lineNumber) {
        const std::string_view line = takeLine(rest);
        if (std::ranges::none_of(line, isLetter) || line.starts_with("sep="))
            continue;
        ++seen;
        Header candidate = parseHeader(line, columns);
        if (candidate.hasCounter() || candidate.names.size() > header.names.size()) {
            header = std::move(candidate);
            text = rest;
            taken = lineNumber;
        }
    }
    return taken;
}

class TableReader {
public:
    explicit TableReader(Header header)
        : header_(std::move(header)), holdsNumbers_(header_.names.size()), isCurve_(header_.names.size()) {
        // Of two columns with one name, the later counts.
        std::set<std::string_view> taken{""};
        for (std::size_t i = header_.names.size(); i-- > 0;)
            isCurve_[i] = taken.insert(header_.names[i]).second;
    }

    void addRow(std::string_view line, std::size_t lineNumber, bool isUnfinished) {
        splitRow(line, header_.separator, cells_);
        const bool endsMidNumber = !cells_.empty() && !cells_.back().empty() &&
                                   contains(".+-", cells_.back().substr(cells_.back().size() - 1));
        if (isUnfinished && (cells_.size() < header_.names.size() || endsMidNumber))
            return;
        if (cells_.size() > header_.names.size() &&
            !std::ranges::all_of(std::span(cells_).subspan(header_.names.size()), &std::string_view::empty))
            return warn(fmt::format("line {} has more cells than the header, and was left out", lineNumber));
        cells_.resize(header_.names.size());

        Point point{row_, 0, counter(header_.epoch).value_or(Point().epoch)};
        if (header_.hasCounter()) {
            const auto position = counter(header_.step != noColumn ? header_.step : header_.epoch);
            const auto whole = position ? wholeNumber(std::floor(*position)) : std::nullopt;
            if (!whole)
                return;
            point.step = *whole;
        }
        bool hasValue = false;
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            if (!cells_[i].empty() && i != header_.step && i != header_.epoch)
                hasValue = addCell(i, point, lineNumber) || hasValue;
        }
        row_ += hasValue ? 1 : 0;
    }

    History finish() {
        if (header_.step == noColumn)
            history_.axis = header_.epoch == noColumn ? Axis::Row : Axis::Epoch;
        history_.curves = points_.curves();
        history_.tidy();
        return std::move(history_);
    }

private:
    std::optional<double> counter(std::size_t column) const {
        return column == noColumn ? std::nullopt : parseCell(cells_[column], column == header_.step);
    }

    bool addCell(std::size_t column, Point point, std::size_t lineNumber) {
        const auto value = parseCell(cells_[column], false);
        if (value) {
            point.value = *value;
            holdsNumbers_[column] = true;
            if (isCurve_[column])
                points_.add(header_.names[column], point);
        } else if (holdsNumbers_[column] && std::ranges::any_of(cells_[column], isDigit)) {
            warn(fmt::format("line {}: \"{}\" is not a number, and was left out", lineNumber,
                             shortened(maskSecrets(cells_[column], secrecyOfName(header_.names[column])), 40)));
        }
        return value.has_value();
    }

    void warn(std::string warning) {
        if (history_.warnings.empty())
            history_.warnings.push_back(std::move(warning));
    }

    Header header_;
    std::vector<bool> holdsNumbers_;
    std::vector<bool> isCurve_;
    LoggedPoints points_;
    std::vector<std::string_view> cells_;
    std::int64_t row_ = 0;
    History history_;
};

} // namespace

History parseCsvLog(std::string_view text, const LogColumns& columns, const Context& context) {
    const bool endsLine = text.ends_with('\n');
    Header header;
    std::size_t lineNumber = takeHeader(text, columns, header);
    TableReader table(std::move(header));
    while (!text.empty()) {
        context.throwIfStopped();
        const std::string_view line = takeLine(text);
        ++lineNumber;
        if (!line.empty())
            table.addRow(line, lineNumber, text.empty() && !endsLine);
    }
    return table.finish();
}

} // namespace cairn
