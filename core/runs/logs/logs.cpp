#include "core/runs/logs/logs.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/logs/logged_points.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

namespace cairn {
namespace {

void addNumbers(LoggedPoints& points, Value object, const std::string& prefix, Point point) {
    for (const Entry& entry : object.entries()) {
        const std::string name = prefix + std::string(entry.key.string());
        if (const auto number = jsonNumber(entry.value); number && !isOneOf(name, {"step", "epoch"})) {
            point.value = *number;
            points.add(name, point);
        } else if (prefix.size() < 200) {
            addNumbers(points, entry.value, name == "dev" ? "" : name + "/", point);
        }
    }
}

} // namespace

History parseJsonLinesLog(std::string_view text, const Context& context) {
    History history;
    LoggedPoints points;
    const bool endsLine = text.ends_with('\n');
    for (std::size_t lineNumber = 1; !text.empty(); ++lineNumber) {
        context.throwIfStopped();
        const std::string_view line = trimmed(takeLine(text));
        if (line.empty())
            continue;
        try {
            Arena arena;
            const Value object = parseJson(line, arena);
            if (const auto step = jsonInteger(object["step"]))
                addNumbers(points, object, "", {*step, 0, jsonNumber(object["epoch"]).value_or(Point().epoch)});
        } catch (const Error& error) {
            // The last line may still be being written.
            const bool isUnfinished = trimmed(text).empty() && (!endsLine || error.code() == ErrorCode::Truncated);
            if (!isUnfinished && history.warnings.empty())
                history.warnings.push_back(fmt::format("line {} is not JSON, and was left out", lineNumber));
        }
    }
    history.curves = points.curves();
    history.tidy();
    return history;
}

History readTextLog(const std::string& path, History (*parse)(std::string_view, const Context&),
                    const Context& context) {
    History history;
    try {
        history = parse(readTextFile(path, limits::logBytes), context);
    } catch (const Error& error) {
        history.warnings = {error.cause()};
    }
    for (std::string& warning : history.warnings)
        warning.insert(0, path + ": ");
    return history;
}

} // namespace cairn
