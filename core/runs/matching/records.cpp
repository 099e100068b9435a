#include "core/runs/matching/records.h"

#include "core/base/threads/parallel.h"
#include "core/runs/frameworks.h"
#include "core/runs/matching/log_search.h"
#include "core/runs/tracker.h"

#include <algorithm>

namespace cairn {

NamedLogs readNamedLogs(const std::string& path, const Frameworks& frameworks, ScanCache& cache,
                        const Context& context) {
    if (path.empty())
        return {};
    for (const Framework& framework : frameworks.all()) {
        if (framework.tracker == nullptr || framework.tracker->recordsAt == nullptr)
            continue;
        if (std::vector<FoundLog> records = framework.tracker->recordsAt(path, cache, context); !records.empty())
            return {{}, std::move(records)};
    }
    return {readLogsAt(path, context), {}};
}

Records recordsOf(Run& run, const NamedLogs& named, const Frameworks& frameworks, ScanCache& cache,
                  const Context& context) {
    struct Search {
        const Tracker* tracker;
        std::vector<FoundLog> found;
        std::string failure;
    };
    std::vector<Search> searches;
    for (const Framework& framework : frameworks.all()) {
        if (framework.tracker != nullptr && framework.tracker->recordsOf != nullptr)
            searches.push_back({framework.tracker});
    }
    overlapWaits(searches.size(), [&](std::size_t i) {
        try {
            searches[i].found = searches[i].tracker->recordsOf(run, cache, context);
        } catch (const Error& error) {
            searches[i].failure = error.what();
        }
    });
    Records records{named.records, {}};
    for (auto& [tracker, found, failure] : searches) {
        if (!failure.empty())
            run.warnings.push_back(failure);
        if (std::ranges::count(found, Tie::Named, &FoundLog::tie) > 0)
            std::erase_if(found, [](const FoundLog& record) { return record.tie != Tie::Named; });
        const bool isContested = std::ranges::count(found, Tie::Beside, &FoundLog::tie) > 1;
        for (FoundLog& record : found) {
            if (isContested)
                records.contested.emplace(record.path, record.id);
            if (!named.isEmpty())
                record.history = {};
            records.all.push_back(std::move(record));
        }
    }
    return records;
}

void takeDescription(const FoundLog& record, Run& run) {
    if (run.name.empty())
        run.name = record.runName;
    std::set<std::string> known;
    for (const Property& property : run.trackedHyperparameters)
        known.insert(property.name);
    std::ranges::copy_if(record.hyperparameters, std::back_inserter(run.trackedHyperparameters),
                         [&](const Property& property) { return !known.contains(property.name); });
    run.recordedModes.insert(record.directions.begin(), record.directions.end());
}

} // namespace cairn
