/// OpenSLU's runs, flat or with a folder for each step, whose logs lie apart from them.
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/read_document.h"
#include "core/runs/contents/details.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostLogFolders = 200;
constexpr std::string_view unnamedMetric = "best_metric";

bool holdsModel(const Folder& folder) {
    return folder.hasFile("model.pkl") || folder.hasFile("train_state.pkl") || folder.hasFile("random_states_0.pkl");
}

/// With the Trainer's state beside it, a file of this name is only part of the Trainer's checkpoint.
bool holdsSave(const Folder& folder) {
    return folder.hasFile("train_state.pkl") && !folder.hasFile("trainer_state.json");
}

bool claim(const Framework& self, Folder& folder, Run& run) {
    const bool hasRunFiles = holdsRunFiles(folder, self);
    std::vector<std::pair<std::string, Folder*>> steps;
    for (const FolderEntry& entry : folder.entries()) {
        if (Folder* inner = parseInteger(entry.name) ? folder.subfolder(entry.name) : nullptr;
            inner != nullptr && !holdsRunFiles(*inner, self) && (holdsModel(*inner) || inner->isEmpty()))
            steps.emplace_back(entry.name, inner);
    }
    const bool hasStep = std::ranges::any_of(steps, [&](const auto& step) {
        return hasRunFiles ? holdsModel(*step.second) : step.second->hasFile("train_state.pkl");
    });
    const bool isFlat = hasRunFiles && holdsModel(folder);
    if (!hasStep && !isFlat)
        return false;
    if (isFlat)
        run.checkpoints.push_back(claimStandardFiles(folder, self.name));
    for (const auto& [name, inner] : steps) {
        run.checkpoints.push_back(claimWholeFolder(*inner, self.name));
        folder.take(name);
    }
    folder.take("tokenizer.pkl");
    claimCheckpoints(folder, run);
    return true;
}

/// One `logs/<name>/<start time>` folder.
struct LogFolder {
    std::string path;
    std::string configPath;
    std::string bestKey;
    std::string saveFolder;
    bool savesByStep = false;
    History metrics;
};

/// Its settings call the scores under "dev" by their bare names.
History withBareValidationNames(History history) {
    constexpr std::string_view prefix = "dev/";
    std::map<std::string, Curve> renamed;
    for (auto& [name, curve] : history.curves)
        renamed[name.starts_with(prefix) ? name.substr(prefix.size()) : name] = std::move(curve);
    history.curves = std::move(renamed);
    return history;
}

LogFolder readLogFolder(const std::string& path, const Context& context) {
    const auto entries = entriesOrNone(path, context);
    LogFolder log{path, findFile(path, entries, "config.jsonl")};
    log.metrics = withBareValidationNames(readLogs(path, entries, {"metric.jsonl"}, {}, context));
    try {
        if (!log.configPath.empty()) {
            const DocumentPtr config = readFirstJsonLine(log.configPath, context);
            log.bestKey = config->root["evaluator"]["best_key"].string();
            log.saveFolder = fileName(portablePath(config->root["model_manager"]["save_dir"].string()));
            log.savesByStep = config->root["model_manager"]["save_mode"].string() == "save-by-step";
        }
    } catch (const Error& error) {
        log.metrics.warnings.emplace_back(error.what());
    }
    return log;
}

std::optional<double> storedBest(const Checkpoint& checkpoint) {
    return checkpoint.number(std::string(unnamedMetric));
}

/// The metric whose logged values at the checkpoints' steps are the scores that they store.
std::string matchingMetric(const History& history, const Run& run) {
    std::string name;
    std::ptrdiff_t mostMatches = 0;
    for (const auto& named : history.curves) {
        const auto matches = std::ranges::count_if(run.checkpoints, [&](const Checkpoint& checkpoint) {
            const Point* point = checkpoint.step ? pointAt(named.second, *checkpoint.step) : nullptr;
            const double stored = storedBest(checkpoint).value_or(0);
            return point != nullptr && stored != 0 && sameScore(point->value, stored);
        });
        if (matches > mostMatches && !named.first.starts_with("test/")) {
            mostMatches = matches;
            name = named.first;
        }
    }
    return name;
}

std::vector<std::string> nearbyLogFolders(const std::string& home, const Context& context) {
    std::vector<std::string> found;
    std::string project = home;
    for (int level = 0; level < 4 && found.empty(); ++level, project = parentPath(project)) {
        const std::string logs = joinPath(project, "logs");
        for (const FolderEntry& name : entriesOrNone(logs, context)) {
            for (const FolderEntry& start : entriesOrNone(joinPath(logs, name.name), context)) {
                if (start.type == FileType::Folder)
                    found.push_back(joinPath(joinPath(logs, name.name), start.name));
            }
        }
    }
    std::ranges::stable_sort(
        found, [](const std::string& a, const std::string& b) { return naturalLess(fileName(b), fileName(a)); });
    return found;
}

/// Logs lie apart from the save folder. They share its start time, or else its scores, or else name it.
LogFolder findLog(const std::string& home, const Run& run, const Context& context) {
    LogFolder found = readLogFolder(home, context);
    if (!found.metrics.curves.empty())
        return found;
    const std::string name = realName(home, context);
    std::vector<std::string> folders = nearbyLogFolders(home, context);
    if (const auto twin = std::ranges::find(folders, name, fileName); twin != folders.end())
        return readLogFolder(*twin, context);
    folders.resize(std::min(folders.size(), mostLogFolders));
    const bool hasScores = std::ranges::any_of(run.checkpoints, [](const Checkpoint& c) { return storedBest(c) > 0; });
    for (const std::string& folder : folders) {
        LogFolder log = readLogFolder(folder, context);
        if (!matchingMetric(log.metrics, run).empty())
            return log;
        if (log.saveFolder == name && found.saveFolder.empty() && (log.savesByStep || !hasScores))
            found = std::move(log);
    }
    return found;
}

/// Saving on evaluation happens only at a new best, so a stored best that fails to rise betrays saving by step.
bool storesOwnScores(const Run& run) {
    double previous = -HUGE_VAL;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        // Cairn's own pool says so.
        if (const auto said = checkpoint.number("saved_by_step")) {
            if (*said != 0)
                return false;
            continue;
        }
        const auto score = storedBest(checkpoint);
        if (!score)
            continue;
        if (*score == 0 || *score <= previous)
            return false;
        previous = *score;
    }
    return true;
}

/// The stored best is the checkpoint's own score where the log confirms it, or where there is no log to ask.
void takeScores(const History& log, const std::string& monitor, bool storesOwnScore, Checkpoint& checkpoint) {
    const auto ownPoint = [&](const Curve& curve) {
        return checkpoint.step ? pointAt(curve, *checkpoint.step) : nullptr;
    };
    if (const auto stored = storedBest(checkpoint)) {
        const Curve* monitored = log.find(monitor);
        const Point* logged = monitored != nullptr ? ownPoint(*monitored) : nullptr;
        const bool isConfirmed = logged != nullptr && sameScore(logged->value, *stored);
        if (isConfirmed || (storesOwnScore && monitored == nullptr))
            checkpoint.offerMetric(monitor, *stored, MetricSource::Checkpoint);
    }
    for (const auto& [name, curve] : log.curves) {
        if (const Point* point = ownPoint(curve))
            checkpoint.offerMetric(name, point->value, MetricSource::Log);
    }
}

void noteMissingRunFiles(const std::string& home, Run& run, const Context& context) {
    if (!findFile(home, entriesOrNone(home, context), "label.json").empty())
        return;
    run.notes.emplace_back("label.json is missing, and OpenSLU cannot resume without it.");
    for (Checkpoint& checkpoint : run.checkpoints)
        checkpoint.resumable = false;
}

void complete(const Framework& /*self*/, Run& run, const Context& context) {
    const bool isLoneStep = run.checkpoints.front().path == run.path &&
                            fileInfo(joinPath(run.path, "label.json"), context).type == FileType::Missing &&
                            parseInteger(realName(run.path, context));
    const std::string home = isLoneStep ? parentPath(run.path) : run.path;
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.step && checkpoint.path != home)
            checkpoint.step = parseInteger(checkpoint.name);
        checkpoint.logPosition = checkpoint.step;
        // Whether the stored best is the checkpoint's own score is settled below.
        checkpoint.metrics.erase(std::string(unnamedMetric));
    }
    LogFolder log = findLog(home, run, context);
    std::string monitor = log.bestKey.empty() ? matchingMetric(log.metrics, run) : log.bestKey;
    if (monitor.empty())
        monitor = unnamedMetric;
    const bool ownScores = !log.savesByStep && storesOwnScores(run);

    for (Checkpoint& checkpoint : run.checkpoints) {
        takeScores(log.metrics, monitor, ownScores, checkpoint);
        if (checkpoint.score(monitor)) {
            run.monitor = monitor;
            run.mode = Mode::Max;
        }
    }
    if (!ownScores)
        run.notes.emplace_back("It saved by step, so the best score that each checkpoint stores is not its own.");
    noteMissingRunFiles(home, run, context);

    log.metrics.fillFrom(readLogs(log.path, entriesOrNone(log.path, context), {"loss.jsonl"}, {}, context));
    run.hyperparameterFile = log.configPath;
    run.setHistory(std::move(log.metrics));
}

/// A C++ program saves its tokenizer in any form, not as a pickle.
std::string describeTokenizer(const std::string& path, const Context& context) try {
    return typeNameOf(readDocument(path, context)->root);
} catch (const Error& error) {
    if (error.code() != ErrorCode::UnknownFormat && error.code() != ErrorCode::Unsupported)
        throw;
    return "not a pickle";
}

void describeRunFiles(const Run& run, Properties& state, const Context& context) {
    const auto entries = entriesOrNone(run.path, context);
    if (const std::string path = findFile(run.path, entries, "label.json"); !path.empty()) {
        const DocumentPtr labels = readJsonFile(path, context);
        for (const std::string kind : {"intent", "slot"})
            state.push_back({kind + "_labels", std::ssize(labels->root[kind].items())});
    }
    if (const std::string path = findFile(run.path, entries, "tokenizer.pkl"); !path.empty())
        state.push_back({"tokenizer", describeTokenizer(path, context)});
    if (const std::string path = findFile(run.path, entries, "outputs.jsonl"); !path.empty()) {
        const std::string text = readTextFile(path, limits::logBytes, context);
        std::int64_t predictions = 0;
        for (std::string_view rest = text; !rest.empty();)
            predictions += takeLine(rest).find('{') != std::string_view::npos ? 1 : 0;
        state.push_back({"test_predictions", predictions});
    }
}

} // namespace

Framework openSluFramework() {
    Framework openSlu{"openslu"};
    openSlu.runMarkers = {"label.json"};
    openSlu.claim = claim;
    openSlu.holdsSave = holdsSave;
    openSlu.runFiles = {"label.json", "tokenizer.pkl"};
    openSlu.savesThrough = {"accelerate"};
    openSlu.complete = complete;
    openSlu.describeRun = describeRunFiles;

    openSlu.isBorrowedFrom = true;
    openSlu.files = {{.pattern = "train_state.pkl", .role = FileRole::Whole, .lacksWeights = true},
                     {.pattern = "model.pkl", .role = FileRole::Weights}};
    return openSlu;
}

} // namespace cairn
