/// Weights & Biases, from the folders that it keeps beside a project whether it is online or not.
#include "core/base/text.h"
#include "core/frameworks/trackers/store_search.h"
#include "core/frameworks/trackers/wandb_record.h"
#include "core/runs/framework.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/tracker.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::string_view storeName = "wandb";
constexpr int deepestSavedFile = 4;

/// The parts of a name such as "offline-run-20250131_120000-k3x9a1bc".
struct SessionName {
    std::string_view started;
    std::string_view id;
};

std::optional<SessionName> parseSessionName(std::string_view name) {
    constexpr std::array<std::string_view, 3> patterns{"run-#_#-*", "offline-run-#_#-*", "dryrun-#_#-*"};
    if (!contains(name, "run-") || !fitsAny(name, patterns))
        return std::nullopt;
    name.remove_prefix(name.find("run-") + 4);
    const std::size_t dash = name.find('-');
    return SessionName{name.substr(0, dash), name.substr(dash + 1)};
}

/// A run that resumes within the same second gets a folder with a number after its id.
std::string idOf(const std::string& session, const SessionName& name, const Context& context) {
    const std::string unnumbered(name.id.substr(0, name.id.rfind('-')));
    const bool isNumbered = fitsPattern(name.id, "*-#") &&
                            typeOf(joinPath(session, "run-" + unnumbered + ".wandb"), context) == FileType::Regular;
    return isNumbered ? unnumbered : std::string(name.id);
}

/// The checkpoints below a run's `files`. `wandb.save` puts a link there, and some loops save there themselves.
struct SavedFiles {
    std::vector<std::string> linkedFolders;
    bool mayHaveOwn = false;
};

bool isMediaOrCode(std::string_view name) {
    return isOneOf(name, {"media", "code"});
}

void noteSavedFile(const std::string& path, bool isLink, SavedFiles& saved) {
    const Expectation expectation = expectationOf(fileName(path));
    if (!isLink) {
        saved.mayHaveOwn = saved.mayHaveOwn || (expectation != Expectation::None && !path.ends_with(".patch"));
        return;
    }
    const auto target = expectation >= Expectation::Likely ? linkTarget(path) : std::nullopt;
    if (target && std::ranges::count(saved.linkedFolders, parentPath(*target)) == 0)
        saved.linkedFolders.push_back(parentPath(*target));
}

void findSavedFiles(const std::string& folder, int depth, SavedFiles& saved, const Context& context) {
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        const std::string path = joinPath(folder, entry.name);
        if (entry.type != FileType::Folder)
            noteSavedFile(path, entry.isLink, saved);
        else if (depth == deepestSavedFile)
            saved.mayHaveOwn = true;
        else if (!entry.isLink && (depth > 0 || !isMediaOrCode(entry.name)))
            findSavedFiles(path, depth + 1, saved, context);
    }
}

std::vector<std::string> recordFilesIn(const std::string& session, const Context& context) {
    std::vector<std::string> files;
    for (const FolderEntry& entry : entriesOrNone(session, context)) {
        if (entry.name.starts_with("run-") && entry.name.ends_with(".wandb"))
            files.push_back(joinPath(session, entry.name));
    }
    return files;
}

/// Releases before 0.10 have no `files` folder.
Properties readConfigFile(const std::string& session, const Context& context) {
    for (const std::string_view name : {"files/config.yaml", "config.yaml"}) {
        if (const std::string path = joinPath(session, name); typeOf(path, context) == FileType::Regular)
            return unwrapWandbConfig(readSettingsFile(path, context));
    }
    return {};
}

void readRecordFile(const std::string& path, WandbRecord& record, const Context& context) {
    const std::string fault = readWandbFile(*openFile(path, context).source, WandbPart::Whole, record, context);
    if (!fault.empty())
        throwCorrupt(fault);
}

/// Adds what one process wrote.
void readSession(const std::string& session, WandbRecord& record, FoundLog& log, const Context& context) {
    std::vector<std::string>& warnings = log.history.warnings;
    for (const std::string& path : recordFilesIn(session, context))
        warnOnFailure(warnings, path, [&] { readRecordFile(path, record, context); });
    if (const std::string path = joinPath(session, "wandb-history.jsonl"); typeOf(path, context) == FileType::Regular) {
        warnOnFailure(warnings, path,
                      [&] { parseWandbHistory(readTextFile(path, limits::logBytes, context), record, context); });
    }
}

void describe(const WandbRecord& record, FoundLog& log) {
    log.runName = record.name;
    log.hyperparameters = record.settings.properties();
    setHistory(log, record.rows.history());
    for (const auto& [pattern, mode] : record.directions) {
        const std::string start = pattern.substr(0, pattern.find('*'));
        const auto& curves = log.history.curves;
        for (auto curve = curves.lower_bound(start); curve != curves.end() && curve->first.starts_with(start);
             ++curve) {
            if (curve->first == pattern)
                log.directions[pattern] = mode;
            else if (pattern.ends_with('*'))
                log.directions.emplace(curve->first, mode);
        }
    }
}

class WandbStore final : public Store {
public:
    WandbStore(const std::string& folder, const Context& context) {
        std::map<std::string, std::multimap<std::string, std::string>> sessionsById;
        for (const FolderEntry& entry : listFolder(folder, context).entries) {
            const std::string path = joinPath(folder, entry.name);
            if (const auto name = parseSessionName(entry.name); name && entry.type == FileType::Folder)
                sessionsById[idOf(path, *name, context)].emplace(name->started, path);
        }
        for (const auto& [id, sessions] : sessionsById) {
            ListedRecord record{id};
            for (const auto& session : sessions)
                record.paths.push_back(session.second);
            add(std::move(record));
        }
    }

    FoundLog read(const ListedRecord& listed, const Context& context) const override {
        FoundLog log{.path = listed.paths.front(), .id = listed.id, .folder = listed.paths.back()};
        WandbRecord record;
        for (const std::string& session : listed.paths) {
            readSession(session, record, log, context);
            record.rows.resume();
        }
        describe(record, log);
        if (log.hyperparameters.empty()) {
            warnOnFailure(log.history.warnings, log.folder,
                          [&] { log.hyperparameters = readConfigFile(log.folder, context); });
        }
        return log;
    }

private:
    RecordHead readHead(const ListedRecord& listed, const Context& context) const override {
        RecordHead head;
        WandbRecord record;
        SavedFiles saved;
        for (const std::string& session : listed.paths) {
            const std::vector<std::string> files = recordFilesIn(session, context);
            head.writtenNs = fileInfo(files.empty() ? session : files.back(), context).modifiedNs;
            record.hasBegun = false;
            for (const std::string& path : files) {
                const OpenFile file = openFile(path, context);
                head.bytes += file.info.size;
                readWandbFile(*file.source, WandbPart::Head, record, context);
            }
            if (!record.hasBegun && isRecent(head.writtenNs))
                head.unfinishedFile = files.empty() ? session : files.back();
            findSavedFiles(joinPath(session, "files"), 0, saved, context);
        }
        head.name = record.name;
        head.project = record.project;
        head.settings = record.settings.properties();
        if (head.settings.empty())
            head.settings = readConfigFile(listed.paths.back(), context);
        head.linkedFolders = std::move(saved.linkedFolders);
        return head;
    }
};

/// Given `dir="wandb"`, it makes a second folder of that name within the first.
std::vector<std::string> findStores(const std::string& folder, const Context& context) {
    std::vector<std::string> stores;
    for (std::string path = joinPath(folder, storeName); stores.size() < 2; path = joinPath(path, storeName)) {
        if (typeOf(path, context) != FileType::Folder)
            break;
        stores.push_back(path);
    }
    if (std::string path = joinPath(folder, "logs/wandb"); stores.empty() && typeOf(path, context) == FileType::Folder)
        stores.push_back(std::move(path));
    return stores;
}

constexpr StoreKind kind{
    .name = storeName,
    .findIn = findStores,
    .open = [](const std::string& path, const Context& context) -> StorePtr {
        return std::make_shared<WandbStore>(path, context);
    },
};

bool holdsRecords(const Folder& folder) {
    const auto isSession = [](const FolderEntry& entry) { return parseSessionName(entry.name).has_value(); };
    return isOneOf(fileName(folder.path()), {storeName, ".", ".."}) && std::ranges::any_of(folder.entries(), isSession);
}

std::vector<FoundLog> recordsAt(const std::string& path, ScanCache& cache, const Context& context) {
    const FileType type = typeOf(path, context);
    const bool isRecordFile = type == FileType::Regular && path.ends_with(".wandb");
    if (!isRecordFile && type != FileType::Folder)
        return {};
    const std::string folder = isRecordFile ? parentPath(path) : path;
    // It may be named by the link `latest-run`.
    const std::string session = parseSessionName(fileName(folder)) ? folder : canonicalPath(folder, context);
    if (const auto name = parseSessionName(fileName(session)))
        return recordsCalled(kind, parentPath(session), idOf(session, *name, context), cache, context);
    if (!isRecordFile)
        return fileName(session) == storeName ? allRecords(kind, path, cache, context) : std::vector<FoundLog>();
    FoundLog log{.path = path, .tie = Tie::Named};
    WandbRecord record;
    warnOnFailure(log.history.warnings, path, [&] { readRecordFile(path, record, context); });
    describe(record, log);
    return {std::move(log)};
}

/// Where artifacts are downloaded to, as "artifacts/model:v3", and where they are cached and staged.
bool holdsArtifacts(const std::string& folder, const Context& /*context*/) {
    if (fileName(folder) == "artifacts")
        return fileName(parentPath(folder)) == storeName;
    return fitsPattern(fileName(folder), "*:v#") && fileName(parentPath(folder)) == "artifacts";
}

bool isOwnFolder(const Folder& parent, std::string_view subfolder) {
    const std::string_view name = fileName(parent.path());
    if (isOneOf(name, {storeName, "artifacts"}))
        return subfolder == "latest-run" || holdsArtifacts(parent.pathOf(subfolder), parent.context());
    const bool isInFiles = name == "files" && parseSessionName(fileName(parentPath(parent.path())));
    if (!isInFiles && !parseSessionName(name))
        return false;
    if (isInFiles ? isMediaOrCode(subfolder) : isOneOf(subfolder, {"logs", "tmp"}))
        return true;
    SavedFiles saved;
    findSavedFiles(parent.pathOf(subfolder), 0, saved, parent.context());
    return !saved.mayHaveOwn;
}

constexpr Tracker tracker{
    .recordsOf = [](const Run& run, ScanCache& cache,
                    const Context& context) { return findRecords(kind, run, cache, context); },
    .holdsRecords = holdsRecords,
    .recordsIn = [](const std::string& folder, ScanCache& cache,
                    const Context& context) { return allRecords(kind, folder, cache, context); },
    .recordsAt = recordsAt,
    .isOwnFolder = isOwnFolder,
};

} // namespace

Framework wandbFramework() {
    Framework wandb{"wandb"};
    wandb.tracker = &tracker;
    wandb.sharedCache = {"W&B's artifacts", "which are its own copies", holdsArtifacts};
    wandb.logFolders = {storeName};
    return wandb;
}

} // namespace cairn
