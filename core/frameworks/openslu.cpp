#include "core/frameworks/layout.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t mostLogFolders = 200;
constexpr std::string_view unnamedMetric = "best_metric";

bool holdsModel(const Folder& folder) {
    return folder.hasFile("model.pkl") || folder.hasFile("train_state.pkl") || folder.hasFile("random_states_0.pkl");
}

bool claim(Folder& folder, Run& run) {
    const bool hasRunFiles = holdsOpenSluRunFiles(folder);
    std::vector<std::pair<std::string, Folder*>> steps;
    for (const FolderEntry& entry : folder.entries()) {
        if (Folder* inner = parseInteger(entry.name) ? folder.subfolder(entry.name) : nullptr;
            inner != nullptr && !holdsOpenSluRunFiles(*inner) && (holdsModel(*inner) || inner->isEmpty()))
            steps.emplace_back(entry.name, inner);
    }
    const bool hasStep = std::ranges::any_of(steps, [&](const auto& step) {
        return hasRunFiles ? holdsModel(*step.second) : step.second->hasFile("train_state.pkl");
    });
    const bool isFlat = hasRunFiles && holdsModel(folder);
    if (!hasStep && !isFlat)
        return false;
    if (isFlat)
        run.checkpoints.push_back(claimStandardFiles(folder, "openslu"));
    for (const auto& [name, inner] : steps) {
        run.checkpoints.push_back(claimWholeFolder(*inner, "openslu"));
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

LogFolder readLogFolder(const std::string& path, const Context& context) {
    const auto entries = entriesOrNone(path);
    LogFolder log{path, findFile(path, entries, "config.jsonl"), {}, {}, false, {}};
    if (const std::string metrics = findFile(path, entries, "metric.jsonl"); !metrics.empty())
        log.metrics = readTextLog(metrics, parseJsonLinesLog, context);
    try {
        if (!log.configPath.empty()) {
            const DocumentPtr config = readFirstJsonLine(log.configPath);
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
    const auto found = checkpoint.numbers.find(std::string(unnamedMetric));
    return found == checkpoint.numbers.end() ? std::nullopt : std::optional(found->second);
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

std::vector<std::string> nearbyLogFolders(const std::string& home) {
    std::vector<std::string> found;
    std::string project = home;
    for (int level = 0; level < 4 && found.empty(); ++level, project = parentPath(project)) {
        const std::string logs = joinPath(project, "logs");
        for (const FolderEntry& name : entriesOrNone(logs)) {
            for (const FolderEntry& start : entriesOrNone(joinPath(logs, name.name))) {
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
    const std::string name = realName(home);
    std::vector<std::string> folders = nearbyLogFolders(home);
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
        if (const auto said = checkpoint.numbers.find("saved_by_step"); said != checkpoint.numbers.end()) {
            if (said->second != 0)
                return false;
            continue;
        }
        if (const auto score = storedBest(checkpoint);
            score && (*score == 0 || *score <= std::exchange(previous, *score)))
            return false;
    }
    return true;
}

void noteMissingRunFiles(const std::string& home, Run& run) {
    if (!findFile(home, entriesOrNone(home), "label.json").empty())
        return;
    run.notes.emplace_back("label.json is missing, and OpenSLU cannot resume without it.");
    for (Checkpoint& checkpoint : run.checkpoints)
        checkpoint.resumable = false;
}

void complete(Run& run, const Context& context) {
    const bool isLoneStep = run.checkpoints.front().path == run.path &&
                            fileInfo(joinPath(run.path, "label.json")).type == FileType::Missing &&
                            parseInteger(realName(run.path));
    const std::string home = isLoneStep ? parentPath(run.path) : run.path;
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.step && checkpoint.path != home)
            checkpoint.step = parseInteger(checkpoint.name);
        checkpoint.logPosition = checkpoint.step;
        // Whether the stored best is the checkpoint's own score is settled below.
        checkpoint.metrics.erase(std::string(unnamedMetric));
    }
    LogFolder log = findLog(home, run, context);
    const std::string matching = matchingMetric(log.metrics, run);
    const std::string monitor = !log.bestKey.empty() ? log.bestKey
                                : !matching.empty()  ? matching
                                                     : std::string(unnamedMetric);
    const bool ownScores = !log.savesByStep && storesOwnScores(run);

    for (Checkpoint& checkpoint : run.checkpoints) {
        const Curve* monitored = log.metrics.find(monitor);
        const auto stored = storedBest(checkpoint);
        const Point* logged = monitored != nullptr && checkpoint.step ? pointAt(*monitored, *checkpoint.step) : nullptr;
        if (stored && (logged != nullptr ? sameScore(logged->value, *stored) : ownScores && monitored == nullptr))
            checkpoint.offerMetric(monitor, *stored, MetricSource::Checkpoint);
        for (const auto& [name, curve] : log.metrics.curves) {
            if (const Point* point = checkpoint.step ? pointAt(curve, *checkpoint.step) : nullptr)
                checkpoint.offerMetric(name, point->value, MetricSource::Log);
        }
        if (checkpoint.score(monitor)) {
            run.monitor = monitor;
            run.mode = Mode::Max;
        }
    }
    if (!ownScores)
        run.notes.emplace_back("It saved by step, so the best score that each checkpoint stores is not its own.");
    noteMissingRunFiles(home, run);

    if (const std::string losses = findFile(log.path, entriesOrNone(log.path), "loss.jsonl"); !losses.empty())
        log.metrics.fillFrom(readTextLog(losses, parseJsonLinesLog, context));
    run.hyperparameterFile = log.configPath;
    run.setHistory(std::move(log.metrics));
}

} // namespace

const Layout openSluLayout{"openslu", claim, complete};

} // namespace cairn
