#include "core/frameworks/launch_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

constexpr std::size_t mostLaunches = 500;

} // namespace

std::vector<std::string> subfoldersOf(const std::string& folder, const Context& context) {
    std::vector<std::string> paths;
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (entry.type == FileType::Folder && !entry.name.starts_with('.'))
            paths.push_back(joinPath(folder, entry.name));
    }
    return paths;
}

std::vector<std::string> eventFilesIn(const std::string& folder, const Context& context) {
    std::vector<std::string> paths;
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (entry.type == FileType::Regular && isEventFile(entry.name) && !entry.name.starts_with('.'))
            paths.push_back(joinPath(folder, entry.name));
    }
    return paths;
}

std::optional<std::int64_t> startOfEventFile(std::string_view path) {
    constexpr std::string_view label = ".tfevents.";
    const std::string_view name = fileName(path);
    const std::size_t at = name.find(label);
    if (at == std::string_view::npos)
        return std::nullopt;
    const std::string_view rest = name.substr(at + label.size());
    return parseInteger(rest.substr(0, rest.find('.')));
}

History readLaunches(std::span<const std::string> eventPaths, const Context& context) {
    if (eventPaths.empty())
        return {};
    std::vector<SourcePtr> files;
    std::vector<std::string> failures;
    for (const std::string& path : eventPaths.last(std::min(eventPaths.size(), mostLaunches))) {
        try {
            files.push_back(openFile(path, context).source);
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    }
    History history = parseEventLogs(files, context);
    std::string folder = parentPath(eventPaths.front());
    if (folder != parentPath(eventPaths.back()))
        folder = parentPath(folder);
    history.source = joinPath(folder, eventFiles);
    for (std::string& warning : history.warnings)
        warning.insert(0, history.source + ": ");
    history.warnings.insert(history.warnings.end(), failures.begin(), failures.end());
    return history;
}

} // namespace cairn
