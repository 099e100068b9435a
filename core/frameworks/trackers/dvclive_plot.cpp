#include "core/frameworks/trackers/dvclive_plot.h"

#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {

std::optional<std::size_t> parseDvcLivePlot(std::string_view name, std::string_view text, LooseValues& values) {
    // A last line without its end is still being written, and its value may lack digits.
    text = text.substr(0, text.rfind('\n') + 1);
    if (text.empty())
        return std::nullopt;
    // A time may come first, and the value is last.
    const std::vector<std::string_view> header = split(trimmed(takeLine(text)), '\t');
    const auto stepColumn = static_cast<std::size_t>(std::ranges::find(header, "step") - header.begin());
    if (stepColumn == header.size())
        return 1;
    std::optional<std::size_t> firstBadLine;
    std::map<std::int64_t, std::int64_t> timesSeen;
    for (std::size_t lineNumber = 2; !text.empty(); ++lineNumber) {
        const std::string_view line = trimmed(takeLine(text));
        const std::vector<std::string_view> fields = split(line, '\t');
        if (line.empty() || fields == header)
            continue;
        const auto step = fields.size() == header.size() ? parseInteger(fields[stepColumn]) : std::nullopt;
        // A metric may be a text, which has no curve.
        if (const auto value = parseNumber(fields.back()); step && value)
            values.add(name, *step, *value, {*step, timesSeen[*step]++});
        if (!step && !firstBadLine)
            firstBadLine = lineNumber;
    }
    return firstBadLine;
}

} // namespace cairn
