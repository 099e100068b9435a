#include "core/runs/logs/logs.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostEventFiles = 500;

bool holdsJson(const std::string& path, std::string_view text) {
    return isOneOf(fileSuffix(path), {".json", ".jsonl", ".ndjson"}) || trimmed(text).starts_with("{\"");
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

bool isEventFile(std::string_view fileName) {
    return contains(fileName, ".tfevents.");
}

bool isPrintedLog(std::string_view path, std::string_view start) {
    if (!isOneOf(fileSuffix(path), {".txt", ".log", ".out"}))
        return false;
    start = trimmed(start);
    const std::string_view line = takeLine(start);
    const auto isCounter = [](const std::string& word) { return meansEpoch(word) || meansStep(word); };
    const bool isHeader = line.find_first_of(",;\t|") != std::string_view::npos &&
                          line.find_first_of(":=") == std::string_view::npos &&
                          std::ranges::any_of(words(line), isCounter);
    return !isHeader && !line.starts_with("{\"");
}

History readTextLog(const std::string& path, const LogColumns& columns, const Context& context) {
    History history;
    try {
        const std::string text = readTextFile(path, limits::logBytes, context);
        if (isPrintedLog(path, text))
            history = parsePrintedLog(text, context);
        else if (holdsJson(path, text))
            history = parseJsonLog(text, columns, context);
        else
            history = parseCsvLog(text, columns, context);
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
