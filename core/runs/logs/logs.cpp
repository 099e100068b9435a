#include "core/runs/logs/logs.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/logs/logged_points.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::size_t mostEventFiles = 500;
constexpr std::size_t longestPrefix = 200;

void addNumbers(LoggedPoints& points, Value object, const std::string& prefix, Point point, const LogColumns& columns) {
    for (const Entry& entry : object.entries()) {
        const std::string name = prefix + std::string(entry.key.string());
        if (const auto number = jsonNumber(entry.value); number && !isOneOf(name, {columns.step, columns.epoch})) {
            point.value = *number;
            points.add(name, point);
        } else if (prefix.size() < longestPrefix) {
            addNumbers(points, entry.value, name == "dev" ? "" : name + "/", point, columns);
        }
    }
}

History readEventFiles(const std::string& folder, std::span<const FolderEntry> entries, const Context& context) {
    std::vector<SourcePtr> files;
    std::vector<std::string> failures;
    for (const FolderEntry& entry : entries) {
        try {
            if (isEventFile(entry.name) && entry.type == FileType::Regular && files.size() < mostEventFiles)
                files.push_back(openFile(joinPath(folder, entry.name), context).source);
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    }
    History history = parseEventLogs(files, context);
    for (std::string& warning : history.warnings)
        warning.insert(0, joinPath(folder, eventFiles) + ": ");
    history.warnings.insert(history.warnings.end(), failures.begin(), failures.end());
    history.source = joinPath(folder, eventFiles);
    return history;
}

} // namespace

History parseJsonLinesLog(std::string_view text, const LogColumns& columns, const Context& context) {
    History history;
    history.axis = columns.hasOnlyEpochs ? Axis::Epoch : Axis::Step;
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
            const double epoch = jsonNumber(object[columns.epoch]).value_or(Point().epoch);
            if (const auto position = jsonInteger(object[columns.hasOnlyEpochs ? columns.epoch : columns.step]))
                addNumbers(points, object, "", {*position, 0, epoch}, columns);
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

bool isEventFile(std::string_view fileName) {
    return contains(fileName, ".tfevents.");
}

History readTextLog(const std::string& path, const LogColumns& columns, const Context& context) {
    const auto parse = isOneOf(fileSuffix(path), {".jsonl", ".json"}) ? parseJsonLinesLog : parseCsvLog;
    History history;
    try {
        history = parse(readTextFile(path, limits::logBytes, context), columns, context);
    } catch (const Error& error) {
        history.warnings = {error.cause()};
    }
    for (std::string& warning : history.warnings)
        warning.insert(0, path + ": ");
    history.source = path;
    return history;
}

History readLogs(const std::string& folder, std::span<const FolderEntry> entries,
                 const std::vector<std::string_view>& names, const LogColumns& columns, const Context& context) {
    History history;
    for (const std::string_view name : names) {
        if (name == eventFiles)
            history.fillFrom(readEventFiles(folder, entries, context));
        else if (const std::string path = findFile(folder, entries, name); !path.empty())
            history.fillFrom(readTextLog(path, columns, context));
    }
    return history;
}

} // namespace cairn
