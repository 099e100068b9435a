#include "core/runs/logs/logs.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/runs/logs/log_rows.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t linesBeforeHeader = 20;
constexpr std::size_t mostColumns = 10'000;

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
    // A loop that forgets `.item()` writes "tensor(0.25, device='cuda:0')".
    if (constexpr std::string_view wrapper = "tensor("; cell.starts_with(wrapper))
        return parseNumber(cell.substr(wrapper.size(), cell.find_first_of(",)") - wrapper.size()));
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
    std::map<ColumnRole, std::size_t> columns;
    std::vector<std::size_t> identities; ///< The columns that may tell models or data sets apart.

    std::optional<std::size_t> columnFor(ColumnRole role) const {
        const auto found = columns.find(role);
        return found != columns.end() ? std::optional(found->second) : std::nullopt;
    }
    bool hasCounter() const { return columns.contains(ColumnRole::Step) || columns.contains(ColumnRole::Epoch); }
    bool isCounter(std::size_t column) const {
        return columnFor(ColumnRole::Step) == column || columnFor(ColumnRole::Epoch) == column;
    }
};

/// Where a spreadsheet recased the counters, it recased the metrics too, which loggers write in lower case. Names with
/// spaces were written for people to read, and are as their author typed them.
void undoRecasing(Header& header) {
    bool wasRecased = false;
    for (std::size_t i = 0; i < header.names.size(); ++i) {
        if (contains(header.names[i], " "))
            return;
        wasRecased = wasRecased || (header.isCounter(i) && header.names[i] != lowercase(header.names[i]));
    }
    if (wasRecased)
        std::ranges::transform(header.names, header.names.begin(), lowercase);
}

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
    std::map<ColumnRole, std::size_t> preferences;
    for (const std::string_view cell : cells) {
        const ColumnMeaning meaning = meaningOfColumn(cell, columns);
        std::size_t& preference = preferences.try_emplace(meaning.role, meaning.preference).first->second;
        if (meaning.role != ColumnRole::Value && meaning.preference <= preference) {
            preference = meaning.preference;
            header.columns[meaning.role] = header.names.size();
        }
        if (meaning.role == ColumnRole::Identity || meaning.role == ColumnRole::Split)
            header.identities.push_back(header.names.size());
        header.names.emplace_back(cell);
    }
    undoRecasing(header);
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
    TableReader(Header header, const LogColumns& columns) : columns_(columns), rows_(columns) {
        use(std::move(header));
    }

    void addRow(std::string_view line, std::size_t lineNumber, bool isUnfinished) {
        splitRow(line, header_.separator, cells_);
        if (isUnfinished && isCutShort())
            return;
        if (!cells_.empty())
            lastCellHadDecimals_ = cells_.back().find_first_of(".,") != std::string_view::npos;
        // A job that resumes may write its header again, and with other columns.
        if (isHeader())
            return use(parseHeader(line, columns_));
        if (cells_.size() > header_.names.size() &&
            !std::ranges::all_of(std::span(cells_).subspan(header_.names.size()), &std::string_view::empty))
            return rows_.warn(fmt::format("line {} has more cells than the header, and was left out", lineNumber));
        cells_.resize(header_.names.size());

        rows_.startRow(counter(ColumnRole::Step), counter(ColumnRole::Epoch));
        if (const std::string_view time = cellFor(ColumnRole::Time); !time.empty())
            rows_.dateRow(parseCell(time, false).value_or(Point().time));
        for (const std::size_t column : header_.identities) {
            if (!cells_[column].empty() && !isSplitName(cells_[column]))
                rows_.identify(header_.names[column], cells_[column]);
        }
        const std::string_view split = isSplitName(cellFor(ColumnRole::Split)) ? cellFor(ColumnRole::Split) : "";
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            if (!cells_[i].empty() && curves_[i])
                addCell(i, split, lineNumber);
        }
    }

    History finish() {
        History history = rows_.finish();
        // A log that has only begun shows its counter all the same.
        if (history.curves.empty() && header_.hasCounter())
            history.axis = header_.columnFor(ColumnRole::Step) ? Axis::Step : Axis::Epoch;
        return history;
    }

private:
    void use(Header header) {
        header_ = std::move(header);
        holdsNumbers_.assign(header_.names.size(), false);
        oddities_.assign(header_.names.size(), "");
        curves_.assign(header_.names.size(), std::nullopt);
        // Of two columns with one name, the later counts.
        std::set<std::string_view> taken{""};
        for (std::size_t i = header_.names.size(); i-- > 0;) {
            if (taken.insert(header_.names[i]).second && !header_.isCounter(i))
                curves_[i] = rows_.curveNamed(header_.names[i]);
        }
    }

    bool isCutShort() const {
        if (cells_.size() < header_.names.size() || cells_.empty())
            return true;
        const std::string_view last = cells_.back();
        const bool isStartOfFraction = last == "0" && lastCellHadDecimals_;
        return isStartOfFraction || (!last.empty() && contains(".+-", last.substr(last.size() - 1)));
    }

    bool isHeader() const {
        const auto isCounterName = [&](std::string_view cell) {
            if (cell.empty() || !isLetter(cell.front()))
                return false;
            return std::ranges::any_of(header_.columns, [&](const auto& one) {
                return header_.isCounter(one.second) && equalsIgnoringCase(cell, header_.names[one.second]);
            });
        };
        const auto isNumber = [](std::string_view cell) { return parseNumber(cell).has_value(); };
        return std::ranges::any_of(cells_, isCounterName) && std::ranges::none_of(cells_, isNumber);
    }

    std::string_view cellFor(ColumnRole role) const {
        const auto column = header_.columnFor(role);
        return column ? cells_[*column] : "";
    }

    std::optional<double> counter(ColumnRole role) const {
        const std::string_view cell = cellFor(role);
        if (cell.empty())
            return std::nullopt;
        const auto number = parseCell(cell, role == ColumnRole::Step);
        return number ? number : parseCounter(cell);
    }

    CurveId curveFor(std::size_t column, std::string_view split) {
        const std::string_view metric = cellFor(ColumnRole::MetricName);
        if (!metric.empty() && equalsIgnoringCase(header_.names[column], "value"))
            return rows_.curveNamed(nameWithinSplit(metric, split));
        if (!split.empty())
            return rows_.curveNamed(nameWithinSplit(header_.names[column], split));
        return curves_[column].value_or(CurveId());
    }

    /// Text is an oddity only in a column that has numbers too, which a later row may be the first to show.
    void addCell(std::size_t column, std::string_view split, std::size_t lineNumber) {
        const std::string_view cell = cells_[column];
        std::string& oddity = oddities_[column];
        if (const auto value = parseCell(cell, false)) {
            holdsNumbers_[column] = true;
            rows_.add(curveFor(column, split), *value);
        } else if (oddity.empty() && std::ranges::any_of(cell, isDigit)) {
            const std::string shown = maskSecrets(cell, secrecyOfName(header_.names[column]));
            oddity = fmt::format("line {}: \"{}\" is not a number, and was left out", lineNumber, shortened(shown, 40));
        }
        if (holdsNumbers_[column] && !oddity.empty())
            rows_.warn(std::exchange(oddity, {}));
    }

    const LogColumns& columns_;
    LogRows rows_;
    Header header_;
    std::vector<bool> holdsNumbers_;
    std::vector<std::string> oddities_;
    std::vector<std::optional<CurveId>> curves_; ///< For each column that holds a metric.
    std::vector<std::string_view> cells_;
    bool lastCellHadDecimals_ = false;
};

} // namespace

History parseCsvLog(std::string_view text, const LogColumns& columns, const Context& context) {
    const bool endsLine = text.ends_with('\n');
    Header header;
    std::size_t lineNumber = takeHeader(text, columns, header);
    TableReader table(std::move(header), columns);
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
