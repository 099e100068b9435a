#include "core/frameworks/lightning/lightning_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostEventFiles = 500;
constexpr std::size_t mostNearbyFolders = 30;

History readEventFiles(const std::string& folder, std::span<const FolderEntry> entries, const Context& context) {
    std::vector<SourcePtr> files;
    std::vector<std::string> failures;
    for (const FolderEntry& entry : entries) {
        try {
            if (contains(entry.name, ".tfevents.") && entry.type == FileType::Regular && files.size() < mostEventFiles)
                files.push_back(openFile(joinPath(folder, entry.name)).source);
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    }
    History history = parseEventLogs(files, context);
    for (std::string& warning : history.warnings)
        warning.insert(0, joinPath(folder, "events.out.tfevents.*: "));
    history.warnings.insert(history.warnings.end(), failures.begin(), failures.end());
    return history;
}

void collectVersions(const std::string& folder, int depth, std::vector<std::string>& found) {
    auto entries = entriesOrNone(folder);
    std::ranges::reverse(entries);
    for (const FolderEntry& entry : entries) {
        if (entry.type != FileType::Folder || found.size() == mostNearbyFolders)
            continue;
        if (entry.name.starts_with("version_"))
            found.push_back(joinPath(folder, entry.name));
        else if (depth > 0)
            collectVersions(joinPath(folder, entry.name), depth - 1, found);
    }
}

} // namespace

LoggerFolder readLoggerFolder(const std::string& folder, const Context& context) {
    const auto entries = entriesOrNone(folder);
    LoggerFolder logs{{}, findFile(folder, entries, "hparams.yaml")};
    if (const std::string table = findFile(folder, entries, "metrics.csv"); !table.empty())
        logs.history = readTextLog(table, parseCsvLog, context);
    logs.history.fillFrom(readEventFiles(folder, entries, context));
    return logs;
}

std::vector<std::string> nearbyLoggerFolders(const std::string& runFolder) {
    std::vector<std::string> found;
    std::string folder = runFolder;
    for (int level = 0; level < 3 && found.empty(); ++level, folder = parentPath(folder)) {
        for (const std::string_view name : {"lightning_logs", "logs", "tb_logs", "csv_logs"})
            collectVersions(joinPath(folder, name), 1, found);
    }
    return found;
}

} // namespace cairn
