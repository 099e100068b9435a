#include "core/frameworks/lightning/lightning_logs.h"

#include "core/runs/logs/logs.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostNearbyFolders = 30;

void collectVersions(const std::string& folder, int depth, std::vector<std::string>& found, const Context& context) {
    auto entries = entriesOrNone(folder, context);
    std::ranges::reverse(entries);
    for (const FolderEntry& entry : entries) {
        if (entry.type != FileType::Folder || found.size() == mostNearbyFolders)
            continue;
        if (entry.name.starts_with("version_"))
            found.push_back(joinPath(folder, entry.name));
        else if (depth > 0)
            collectVersions(joinPath(folder, entry.name), depth - 1, found, context);
    }
}

} // namespace

LoggerFolder readLoggerFolder(const Framework& lightning, const std::string& folder, const Context& context) {
    const auto entries = entriesOrNone(folder, context);
    return {readLogs(folder, entries, lightning.logFiles, lightning.logColumns, context),
            findFile(folder, entries, lightning.settingsFile)};
}

std::vector<std::string> nearbyLoggerFolders(const std::string& runFolder, const Context& context) {
    std::vector<std::string> found;
    std::string folder = runFolder;
    for (int level = 0; level < 3 && found.empty(); ++level, folder = parentPath(folder)) {
        for (const std::string_view name : {"lightning_logs", "logs", "tb_logs", "csv_logs"})
            collectVersions(joinPath(folder, name), 1, found, context);
    }
    return found;
}

} // namespace cairn
