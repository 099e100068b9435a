#include "core/runs/logs/nearby_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/naming/metric_names.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostLogs = 20;
/// A larger table is likelier to be a data set.
constexpr std::uint64_t largestLog = 64'000'000;

std::string findIn(const std::string& folder, const Context& context) {
    std::size_t logsRead = 0;
    const std::vector<FolderEntry> entries = entriesOrNone(folder, context);
    for (const FolderEntry& entry : entries) {
        const std::string path = joinPath(folder, entry.name);
        const std::string suffix = fileSuffix(entry.name);
        const bool isEvents = isEventFile(entry.name);
        if (entry.type != FileType::Regular || (!isEvents && !isOneOf(suffix, {".csv", ".tsv", ".jsonl"})))
            continue;
        if (++logsRead > mostLogs)
            break;
        if (fileInfo(path, context).size > largestLog)
            continue;
        // A table of this name and the event files beside it are two forms of one log.
        const History history = isEvents ? readLogs(folder, entries, {"metrics.csv", eventFiles}, {}, context)
                                         : readTextLog(path, {}, context);
        if (hasHeldOutScore(history))
            return path;
    }
    return {};
}

} // namespace

bool hasHeldOutScore(const History& history) {
    return std::ranges::any_of(history.curves, [](const auto& named) {
        return named.second.size() > 1 && isScoreName(named.first) && isHeldOut(named.first);
    });
}

std::string findValidationLog(const std::string& runFolder, const Context& context) {
    std::vector<std::string> homes{runFolder};
    if (isOneOf(lowercase(realName(runFolder, context)),
                {"checkpoints", "ckpt", "ckpts", "weights", "models", "saved_models"}))
        homes.push_back(parentPath(runFolder));
    for (const std::string& home : homes) {
        for (const std::string& folder : {home, joinPath(home, "logs"), joinPath(home, "log")}) {
            if (std::string path = findIn(folder, context); !path.empty())
                return path;
        }
    }
    return {};
}

} // namespace cairn
