/// Hydra, which records a job's settings and no scores.
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/frameworks/trackers/hydra_job.h"
#include "core/frameworks/trackers/run_place.h"
#include "core/frameworks/trackers/store_search.h"
#include "core/runs/framework.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/scan_cache.h"
#include "core/runs/tracker.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view recordName = ".hydra";

Properties readConfig(const std::string& record, const Context& context) {
    return resolveInterpolations(readSettingsFile(joinPath(record, "config.yaml"), context));
}

FoundLog readJob(const std::string& record, const Context& context) {
    FoundLog log{.path = record, .tie = Tie::Named};
    warnOnFailure(log.history.warnings, record, [&] { log.hyperparameters = readConfig(record, context); });
    if (const std::string path = joinPath(record, "overrides.yaml"); typeOf(path, context) == FileType::Regular) {
        warnOnFailure(log.history.warnings, path,
                      [&] { log.runName = parseHydraOverrides(readTextFile(path, limits::yamlBytes, context)); });
    }
    return log;
}

/// `outputs` has a job in each "DATE/TIME", and `multirun` one in each "DATE/TIME/NUMBER".
class HydraStore final : public Store {
public:
    HydraStore(const std::string& folder, const Context& context) {
        const bool isSweep = fileName(folder) == "multirun";
        for (const std::string& day : subfoldersLike(folder, "#-#-#", context)) {
            for (const std::string& launch : subfoldersLike(day, "#-#-#", context)) {
                for (const std::string& job : isSweep ? subfoldersLike(launch, "#", context) : std::vector{launch})
                    add({"", {joinPath(job, recordName)}});
            }
        }
    }

    FoundLog read(const ListedRecord& record, const Context& context) const override {
        return readJob(record.paths.front(), context);
    }

private:
    static std::vector<std::string> subfoldersLike(const std::string& folder, std::string_view pattern,
                                                   const Context& context) {
        std::vector<std::string> paths;
        for (const FolderEntry& entry : entriesOrNone(folder, context)) {
            if (entry.type == FileType::Folder && fitsPattern(entry.name, pattern))
                paths.push_back(joinPath(folder, entry.name));
        }
        return paths;
    }

    RecordHead readHead(const ListedRecord& record, const Context& context) const override {
        const std::string& path = record.paths.front();
        return {.settings = readConfig(path, context), .writtenNs = fileInfo(path, context).modifiedNs};
    }
};

std::vector<std::string> findStores(const std::string& folder, const Context& context) {
    std::vector<std::string> stores;
    for (const std::string_view name : {"outputs", "multirun"}) {
        if (std::string path = joinPath(folder, name); typeOf(path, context) == FileType::Folder)
            stores.push_back(std::move(path));
    }
    return stores;
}

constexpr StoreKind kind{
    .name = "hydra",
    .findIn = findStores,
    .open = [](const std::string& path, const Context& context) -> StorePtr {
        return std::make_shared<HydraStore>(path, context);
    },
    .hasHistories = false,
};

/// With `hydra.run.dir=.`, each job overwrites the record in the project's folder, which then tells of no one run.
bool isOverwrittenByEachJob(const std::string& record, const Context& context) {
    try {
        const Properties own = readYamlFile(joinPath(record, "hydra.yaml"), context);
        const auto folder = std::ranges::find(own, "hydra.run.dir", &Property::name);
        return folder != own.end() && isOneOf(folder->text(), {".", "./", "${hydra.runtime.cwd}"});
    } catch (const Error&) {
        return false;
    }
}

std::vector<FoundLog> recordsOf(const Run& run, ScanCache& cache, const Context& context) {
    for (const Surrounding& folder : surroundingsOf(run, cache, context)) {
        const std::string record = joinPath(folder.path, recordName);
        const auto exists = [&](const Context& recording) { return typeOf(record, recording) == FileType::Folder; };
        const auto isShared = [&](const Context& recording) { return isOverwrittenByEachJob(record, recording); };
        if (!cache.once<bool>(record, context, exists))
            continue;
        if (!folder.isOwn && cache.once<bool>(joinPath(record, "hydra.yaml"), context, isShared))
            break;
        return {readJob(record, context)};
    }
    return findRecords(kind, run, cache, context);
}

constexpr Tracker tracker{.recordsOf = recordsOf};

} // namespace

Framework hydraFramework() {
    Framework hydra{"hydra"};
    hydra.tracker = &tracker;
    hydra.logFolders = {recordName};
    return hydra;
}

} // namespace cairn
