/// MLflow: where its stores lie, and which folders hold its copies of a run's files.
#include "core/base/text.h"
#include "core/frameworks/trackers/mlflow_stores.h"
#include "core/frameworks/trackers/store_search.h"
#include "core/runs/framework.h"
#include "core/runs/scan/folder.h"
#include "core/runs/tracker.h"
#include "core/storage/path.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::array<std::string_view, 2> databaseNames{"mlflow.db", "mlruns.db"};

bool isRunFolder(const std::string& folder, const Context& context) {
    return isMlflowId(realName(folder, context)) && typeOf(joinPath(folder, "meta.yaml"), context) == FileType::Regular;
}

/// Connecting to a database that does not exist leaves an empty file.
void addDatabases(const std::string& folder, std::vector<std::string>& stores, const Context& context) {
    for (const std::string_view name : databaseNames) {
        std::string path = joinPath(folder, name);
        if (typeOf(path, context) == FileType::Regular && fileInfo(path, context).size > 0)
            stores.push_back(std::move(path));
    }
}

void addUsualStores(const std::string& folder, std::vector<std::string>& stores, const Context& context) {
    addDatabases(folder, stores, context);
    if (std::string path = joinPath(folder, "mlruns"); typeOf(path, context) == FileType::Folder)
        stores.push_back(std::move(path));
}

std::vector<std::string> findStores(const std::string& folder, const Context& context) {
    // Lightning saves into the run's own folder of a file store, whatever the store is called.
    if (isRunFolder(folder, context))
        return {parentPath(parentPath(folder))};
    std::vector<std::string> stores;
    addUsualStores(folder, stores, context);
    // Ultralytics makes "runs/mlflow" its store, and Lightning's templates put theirs within "logs/mlflow".
    if (std::string path = joinPath(folder, "mlflow"); typeOf(path, context) == FileType::Folder) {
        addUsualStores(path, stores, context);
        stores.push_back(std::move(path));
    }
    return stores;
}

StorePtr openStore(const std::string& path, const Context& context) {
    const FileInfo info = fileInfo(path, context);
    if (info.type == FileType::Folder)
        return openMlflowFiles(path, context);
    return openMlflowDatabase(path, context);
}

constexpr StoreKind kind{.name = "mlflow", .findIn = findStores, .open = openStore};

bool isFileStore(const std::string& folder, const Context& context) {
    return isOneOf(realName(folder, context), {"mlruns", "mlflow", "ml-runs"});
}

bool holdsRecords(const Folder& folder) {
    return std::ranges::any_of(databaseNames, [&](std::string_view name) { return folder.hasFile(name); }) ||
           isFileStore(folder.path(), folder.context());
}

std::vector<FoundLog> recordsIn(const std::string& folder, ScanCache& cache, const Context& context) {
    std::vector<std::string> stores;
    addDatabases(folder, stores, context);
    if (isFileStore(folder, context))
        stores.push_back(folder);
    std::vector<FoundLog> records;
    for (const std::string& store : stores)
        std::ranges::move(allRecords(kind, store, cache, context), std::back_inserter(records));
    return records;
}

bool isDatabaseFile(const std::string& path, const Context& context) {
    return isOneOf(fileSuffix(path), {".db", ".sqlite", ".sqlite3"}) && typeOf(path, context) == FileType::Regular;
}

/// "mlflow.db#NAME" picks one run of a database by its name or its id.
std::vector<FoundLog> recordsAt(const std::string& path, ScanCache& cache, const Context& context) {
    if (isDatabaseFile(path, context) || fileName(path) == "mlruns")
        return allRecords(kind, path, cache, context);
    if (isRunFolder(path, context))
        return recordsCalled(kind, parentPath(parentPath(path)), realName(path, context), cache, context);
    for (std::size_t mark = path.find('#'); mark != std::string::npos; mark = path.find('#', mark + 1)) {
        const std::string database = path.substr(0, mark);
        if (!isDatabaseFile(database, context))
            continue;
        const std::string name = path.substr(mark + 1);
        std::vector<FoundLog> found = recordsCalled(kind, database, name, cache, context);
        if (found.empty())
            throw Error(ErrorCode::NotFound, "it has no run whose name or id is " + name, database);
        return found;
    }
    return {};
}

/// Those of a run are in "EXPERIMENT/ID/artifacts", those of a model in "models/m-ID/artifacts", and those that a
/// server received in "mlartifacts".
bool holdsArtifacts(const std::string& folder, const Context& /*context*/) {
    if (fileName(folder) != "artifacts")
        return fileName(folder) == "mlartifacts";
    const std::string owner = parentPath(folder);
    const std::string above = parentPath(owner);
    if (fileName(owner).starts_with("m-"))
        return isMlflowId(fileName(owner).substr(2));
    return isMlflowId(fileName(owner)) && (isMlflowExperiment(fileName(above)) || fileName(above) == "mlruns");
}

bool isOwnFolder(const Folder& parent, std::string_view subfolder) {
    if (isOneOf(subfolder, {"artifacts", "mlartifacts"}))
        return holdsArtifacts(absolutePath(parent.pathOf(subfolder), parent.context()), parent.context());
    return isMlflowId(fileName(parent.path())) && parent.hasFile("meta.yaml") &&
           isOneOf(subfolder, {"metrics", "params", "tags", "inputs"});
}

constexpr Tracker tracker{
    .recordsOf = [](const Run& run, ScanCache& cache,
                    const Context& context) { return findRecords(kind, run, cache, context); },
    .holdsRecords = holdsRecords,
    .recordsIn = recordsIn,
    .recordsAt = recordsAt,
    .isOwnFolder = isOwnFolder,
};

} // namespace

Framework mlflowFramework() {
    Framework mlflow{"mlflow"};
    mlflow.tracker = &tracker;
    mlflow.sharedCache = {"MLflow's artifacts", "which its records refer to", holdsArtifacts};
    mlflow.logFolders = {"mlruns"};
    return mlflow;
}

} // namespace cairn
