#include "core/frameworks/lightning/lightning_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

/// "train/epoch/loss" was "train_loss_epoch".
std::string withUnderscores(const std::string& name) {
    const std::vector<std::string_view> parts = split(name, '/');
    if (!isOneOf(parts[0], {"train", "val", "test"}))
        return name;
    if (parts.size() == 3 && isOneOf(parts[1], {"step", "epoch"}))
        return fmt::format("{}_{}_{}", parts[0], parts[2], parts[1]);
    return parts.size() == 2 ? fmt::format("{}_{}", parts[0], parts[1]) : name;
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

bool countsAsLightning(const History& history) {
    return history.axis == Axis::Step && std::ranges::any_of(history.curves, [](const auto& named) {
               return !std::isnan(named.second.front().epoch);
           });
}

void restoreMetricNames(History& history, const std::string& monitor) {
    const auto wasMonitor = [&](const auto& named) { return withUnderscores(named.first) == monitor; };
    if (history.find(monitor) != nullptr || std::ranges::none_of(history.curves, wasMonitor))
        return;
    std::map<std::string, Curve> restored;
    for (auto& [name, curve] : history.curves)
        restored[withUnderscores(name)] = std::move(curve);
    history.curves = std::move(restored);
}

} // namespace cairn
