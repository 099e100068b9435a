/// DVCLive, whose folder holds the record of a project's latest run.
#include "core/base/text.h"
#include "core/frameworks/trackers/dvclive_plot.h"
#include "core/frameworks/trackers/store_search.h"
#include "core/runs/framework.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/tracker.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view storeName = "dvclive";
constexpr std::string_view plotsFolder = "plots/metrics";
/// Releases before 1.0 kept the tables here.
constexpr std::string_view oldPlotsFolder = "scalars";

bool isRecord(const std::string& folder, const Context& context) {
    return typeOf(joinPath(folder, plotsFolder), context) == FileType::Folder;
}

Properties readParameters(const std::string& folder, const Context& context) {
    const std::string path = joinPath(folder, "params.yaml");
    return typeOf(path, context) == FileType::Regular ? readSettingsFile(path, context) : Properties();
}

void readPlots(const std::string& folder, LooseValues& values, FoundLog& log, const Context& context) {
    for (const std::string& file : filesBelow(folder, context)) {
        context.throwIfStopped();
        if (!file.ends_with(".tsv"))
            continue;
        const std::string path = joinPath(folder, file);
        const std::string name = file.substr(0, file.rfind('.'));
        warnOnFailure(log.history.warnings, path, [&] {
            const auto faults = parseDvcLivePlot(name, readTextFile(path, limits::logBytes, context), values);
            if (!faults.empty())
                throwCorrupt(faults.front());
        });
    }
}

/// It is one record, or has a folder for each.
class DvcLiveStore final : public Store {
public:
    DvcLiveStore(const std::string& folder, const Context& context) {
        for (const FolderEntry& entry : listFolder(folder, context).entries) {
            const std::string path = joinPath(folder, entry.name);
            if (isOneOf(entry.name, {"plots", oldPlotsFolder, "params.yaml"})) {
                if (std::ranges::none_of(records(), &std::string::empty, &ListedRecord::id))
                    add({"", {folder}});
            } else if (entry.type == FileType::Folder && isRecord(path, context)) {
                add({entry.name, {path}});
            }
        }
    }

    FoundLog read(const ListedRecord& record, const Context& context) const override {
        const std::string& folder = record.paths.front();
        FoundLog log{.path = folder, .runName = record.id, .folder = folder};
        warnOnFailure(log.history.warnings, folder, [&] { log.hyperparameters = readParameters(folder, context); });
        LooseValues values;
        for (const std::string_view plots : {plotsFolder, oldPlotsFolder})
            readPlots(joinPath(folder, plots), values, log, context);
        // Hugging Face's Trainer moves on by one step each time that it logs.
        const bool countsCalls = std::ranges::count(log.hyperparameters, "logging_strategy", &Property::name) > 0;
        setHistory(log, values.history(countsCalls ? OwnStep::MayCount : OwnStep::Stated));
        return log;
    }

private:
    RecordHead readHead(const ListedRecord& record, const Context& context) const override {
        const std::string& folder = record.paths.front();
        return {.settings = readParameters(folder, context),
                .writtenNs = fileInfo(folder, context).modifiedNs,
                .unfinishedFile = record.id.empty() ? joinPath(folder, "params.yaml") : ""};
    }
};

/// DVCLive lists its folder of tables among the plots of the project's `dvc.yaml`, as "plots.0.FOLDER/plots/metrics.x".
std::vector<std::string> storesListedIn(const std::string& project, const Context& context) {
    const std::string path = joinPath(project, "dvc.yaml");
    Properties listed;
    std::vector<std::string> ignored;
    if (typeOf(path, context) == FileType::Regular)
        warnOnFailure(ignored, path, [&] { listed = readYamlFile(path, context); });
    std::vector<std::string> stores;
    for (const Property& property : listed) {
        if (!fitsPattern(property.name, "plots.#.*/plots/metrics.x"))
            continue;
        const std::size_t start = property.name.find('.', property.name.find('.') + 1) + 1;
        const std::string folder = property.name.substr(start, property.name.rfind("/plots/") - start);
        if (staysInside(folder) && isRecord(joinPath(project, folder), context))
            stores.push_back(joinPath(project, folder));
    }
    return stores;
}

/// It can be told to write into any folder, such as the run's.
std::vector<std::string> findStores(const std::string& folder, const Context& context) {
    if (std::string path = joinPath(folder, storeName); typeOf(path, context) == FileType::Folder)
        return {std::move(path)};
    return isRecord(folder, context) ? std::vector{folder} : storesListedIn(folder, context);
}

constexpr StoreKind kind{
    .name = storeName,
    .findIn = findStores,
    .open = [](const std::string& path, const Context& context) -> StorePtr {
        return std::make_shared<DvcLiveStore>(path, context);
    },
};

/// Lightning saves into "DvcLiveLogger/EXPERIMENT/checkpoints" beside the record. Each new experiment overwrites that.
bool isOnlyExperimentBeside(const std::string& record, const Run& run, const Context& context) {
    const std::string experiments = joinPath(parentPath(record), "DvcLiveLogger");
    const std::string real = canonicalPath(run.path, context);
    return contains(real, "/DvcLiveLogger/") && real.starts_with(canonicalPath(experiments, context) + '/') &&
           entriesOrNone(experiments, context).size() == 1;
}

std::vector<FoundLog> recordsOf(const Run& run, ScanCache& cache, const Context& context) {
    std::vector<FoundLog> found = findRecords(kind, run, cache, context);
    if (found.size() == 1 && found[0].tie == Tie::Nearby && isOnlyExperimentBeside(found[0].path, run, context))
        found[0].tie = Tie::Beside;
    return found;
}

std::vector<FoundLog> recordsAt(const std::string& path, ScanCache& cache, const Context& context) {
    const bool isStore = fileName(path) == storeName && typeOf(path, context) == FileType::Folder;
    std::vector<FoundLog> found;
    if (isStore || isRecord(path, context))
        found = allRecords(kind, path, cache, context);
    if (found.size() == 1)
        found[0].tie = Tie::Named;
    return found;
}

/// DVC's cache, to which tracked files may be links, and the copies that `log_artifact` makes.
bool holdsCopies(const std::string& folder, const Context& context) {
    if (fileName(folder) != "artifacts")
        return fileName(folder) == ".dvc";
    const std::string record = parentPath(folder);
    return realName(record, context) == storeName || isRecord(record, context);
}

/// Its tables would otherwise pass for the logs of runs that saved nothing.
bool isOwnFolder(const Folder& parent, std::string_view subfolder) {
    if (isOneOf(subfolder, {"plots", oldPlotsFolder})) {
        const bool hasSummary = parent.hasFile("metrics.json") || parent.hasFile("params.yaml");
        return fileName(parent.path()) == storeName || (hasSummary && isRecord(parent.path(), parent.context()));
    }
    return isOneOf(subfolder, {"artifacts", ".dvc"}) && holdsCopies(parent.pathOf(subfolder), parent.context());
}

/// One within "dvclive" is listed with the others there.
bool holdsRecords(const Folder& folder) {
    if (fileName(folder.path()) == storeName)
        return true;
    return folder.hasFile("metrics.json") && fileName(parentPath(folder.path())) != storeName &&
           isRecord(folder.path(), folder.context());
}

constexpr Tracker tracker{
    .recordsOf = recordsOf,
    .holdsRecords = holdsRecords,
    .recordsIn = [](const std::string& folder, ScanCache& cache,
                    const Context& context) { return allRecords(kind, folder, cache, context); },
    .recordsAt = recordsAt,
    .isOwnFolder = isOwnFolder,
};

} // namespace

Framework dvcliveFramework() {
    Framework dvclive{"dvclive"};
    dvclive.tracker = &tracker;
    dvclive.sharedCache = {"DVC's cache or DVCLive's artifacts", "which DVC keeps track of", holdsCopies};
    dvclive.logFolders = {storeName};
    dvclive.labelFillers = {"DvcLiveLogger/"};
    return dvclive;
}

} // namespace cairn
