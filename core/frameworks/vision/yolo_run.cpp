#include "core/frameworks/vision/yolo_run.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/document/value_editing.h"
#include "core/formats/read_document.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/registry.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view weightsFolder = "weights";
constexpr std::string_view bestName = "best.pt";
constexpr std::string_view lastName = "last.pt";
/// These are curves, but say nothing of a checkpoint.
constexpr std::array<std::string_view, 3> unscoredColumns{"lr/*", "x/lr*", "time"};

bool hasSaveName(std::string_view name) {
    return name == bestName || name == lastName || fitsPattern(name, "epoch#.pt");
}

const YoloState& yoloStateOf(const Checkpoint& checkpoint) {
    return stateOf<YoloState>(checkpoint);
}

/// Released models are called after their architecture, and were trained on a public benchmark.
bool isReleased(std::string_view fileName, Value settings) {
    const std::string name = lowercase(fileName);
    const std::string data = lowercase(settings["data"].string());
    const auto isTrainedOn = [&](std::string_view benchmark) { return contains(data, benchmark); };
    const std::array benchmarks{"coco", "imagenet", "dota", "open-images", "objects365", "lvis"};
    return (name.starts_with("yolo") || name.starts_with("rtdetr")) &&
           (data.empty() || std::ranges::any_of(benchmarks, isTrainedOn));
}

bool claim(const Framework& self, Folder& folder, Run& run) {
    const auto isThere = [&](std::string_view name) { return folder.hasFile(name); };
    if (!isThere(self.settingsFile) && std::ranges::none_of(self.logFiles, isThere))
        return false;
    Folder* weights = folder.subfolder(std::string(weightsFolder));
    if (weights == nullptr || !weights->anyFile(hasSaveName))
        return false;
    claimCheckpoints(*weights, run);
    claimUsualRun(folder, run);
    return true;
}

void readSave(Checkpoint& checkpoint, const Context& /*context*/) {
    const YoloState& state = yoloStateOf(checkpoint);
    if (state.isReleased) {
        checkpoint.notes.emplace_back("It is a released model, whose scores on a benchmark rank no run.");
        return;
    }
    const std::string fitness(fitnessName);
    // Scores without a fitness are the zeros of an epoch that was not validated.
    if (state.scores.contains(fitness)) {
        for (const auto& [name, score] : state.scores)
            checkpoint.offerMetric(name, score, MetricSource::Checkpoint);
    } else if (state.scores.empty() && state.bestFitness > 0 && isNamedBest(checkpoint.name)) {
        checkpoint.offerMetric(fitness, state.bestFitness.value_or(0), MetricSource::Checkpoint);
    }
    if (checkpoint.epoch && state.plannedEpochs == *checkpoint.epoch + 1 && checkpoint.resumable)
        checkpoint.notes.emplace_back("It is of the last epoch that was planned, so nothing is left to resume.");
    if (checkpoint.epoch && checkpoint.family == ultralyticsName)
        *checkpoint.epoch += 1;
    if (const auto epoch = state.isStripped ? findEpochWith(state.log, state.scores) : std::nullopt) {
        checkpoint.epoch = static_cast<double>(*epoch);
        checkpoint.basis = Basis::Stored;
    }
}

/// The checkpoint whose copy of the log is that of the run. Null among models that were gathered from several runs.
const Checkpoint* findLogHolder(const OwnCheckpoints& own) {
    for (const std::string_view name : {lastName, bestName}) {
        if (const Checkpoint* row = findNamed(own, name); row != nullptr && !yoloStateOf(*row).log.curves.empty())
            return row;
    }
    const Checkpoint* furthest = nullptr;
    for (const Checkpoint* row : own) {
        const bool mayHoldIt = (own.size() == 1 || hasSaveName(row->name)) && !yoloStateOf(*row).scores.empty();
        if (mayHoldIt && !row->problem && (furthest == nullptr || row->epoch > furthest->epoch))
            furthest = row;
    }
    return furthest;
}

History logHeldBy(const Checkpoint& holder, const Context& context) {
    History log = yoloStateOf(holder).log;
    if (log.curves.empty()) {
        SourceCache cache(context);
        log = embeddedYoloLog(readDocument(holder.path, cache)->root["train_results"], cache);
    }
    log.source = holder.path;
    return log;
}

/// The log in the run's folder, unless it is missing or another training's. Then it is the copy in a checkpoint.
History chooseLog(const std::string& home, const OwnCheckpoints& own, const Context& context) {
    History log = readYoloLog(home, context);
    const Checkpoint* holder = findLogHolder(own);
    if (holder == nullptr)
        return log;
    const bool isComparable = holder->score(std::string(fitnessName)).has_value();
    if (!log.curves.empty() && (!isComparable || findEpochWith(log, yoloStateOf(*holder).scores)))
        return log;
    History held = logHeldBy(*holder, context);
    if (held.curves.empty())
        return log;
    held.warnings = std::move(log.warnings);
    return held;
}

/// The later of two equal epochs takes the place of the earlier.
std::optional<std::int64_t> fittestEpochOf(const History& log) {
    const Curve* fitness = log.find(fitnessName);
    if (fitness == nullptr)
        return std::nullopt;
    const Point* fittest = nullptr;
    for (const Point& point : *fitness) {
        if (std::isfinite(point.value) && (fittest == nullptr || point.value >= fittest->value))
            fittest = &point;
    }
    return fittest != nullptr ? std::optional(fittest->step) : std::nullopt;
}

/// For a file that stores no epoch, or that cannot be read.
std::optional<std::int64_t> findEpochOf(const Checkpoint& row, const History& log, int offset) {
    const YoloState& state = yoloStateOf(row);
    if (!state.scores.empty())
        return findEpochWith(log, state.scores);
    if (row.name == bestName)
        return fittestEpochOf(log);
    if (row.name == lastName)
        return lastEpochOf(log);
    const auto stored = hasSaveName(row.name) ? parseName(row.name).epoch : std::nullopt;
    return stored && isCount(static_cast<double>(*stored)) ? std::optional(*stored + offset) : std::nullopt;
}

void findMissingEpochs(const OwnCheckpoints& own, const History& log, int offset) {
    std::map<std::uint64_t, std::optional<double>> epochOfWeights;
    for (const Checkpoint* row : own) {
        if (row->epoch && row->fingerprint != 0)
            epochOfWeights[row->fingerprint] = row->epoch;
    }
    for (Checkpoint* row : own) {
        if (row->epoch)
            continue;
        if (const auto twin = epochOfWeights.find(row->fingerprint); twin != epochOfWeights.end())
            row->epoch = twin->second;
        else if (const auto epoch = findEpochOf(*row, log, offset))
            row->epoch = static_cast<double>(*epoch);
    }
}

/// A folder that was trained into twice has files that the log no longer describes.
bool isDescribedBy(const History& log, const Checkpoint& row) {
    const YoloState& state = yoloStateOf(row);
    const auto epoch = wholeNumber(row.epoch.value_or(-1)).value_or(-1);
    if (!state.scores.empty())
        return !state.scores.contains(std::string(fitnessName)) || hasScoresAt(log, epoch, state.scores);
    const Curve* fitness = log.find(fitnessName);
    const Point* point = fitness != nullptr ? pointAt(*fitness, epoch) : nullptr;
    constexpr double rounding = 1e-3;
    return point == nullptr || !state.bestFitness || point->value <= *state.bestFitness + rounding;
}

/// Ultralytics replaces NaN and infinity in the weights before it saves them, so only the log shows a divergence.
void noteDivergence(Checkpoint& row) {
    const auto isBroken = [](const auto& named) {
        return named.first.starts_with("train/") && !std::isfinite(named.second.value);
    };
    if (std::ranges::any_of(row.metrics, isBroken))
        row.notes.emplace_back("The training loss of its epoch is not finite, whatever its weights look like.");
}

void addLog(Run& run, const OwnCheckpoints& own, const Context& context) {
    History log = chooseLog(run.home, own, context);
    const bool isEarlyRelease = run.layout == ultralyticsName && firstEpochOf(log) == 0;
    const int offset = run.layout == ultralyticsName && !isEarlyRelease ? 1 : 0;
    std::vector<const YoloScores*> stored;
    for (Checkpoint* row : own) {
        if (isEarlyRelease && row->epoch && !yoloStateOf(*row).isStripped)
            *row->epoch -= 1;
        if (hasSaveName(row->name) || own.size() == 1)
            stored.push_back(&yoloStateOf(*row).scores);
    }
    addFitness(log, stored, isEarlyRelease);
    findMissingEpochs(own, log, offset);
    OwnCheckpoints described = own;
    std::erase_if(described, [&](const Checkpoint* row) { return !isDescribedBy(log, *row); });
    addOwnLog(run, described, std::move(log), Axis::Epoch, offset);
    for (Checkpoint* row : described) {
        noteDivergence(*row);
        std::erase_if(row->metrics, [](const auto& named) { return fitsAny(named.first, unscoredColumns); });
    }
}

bool isOwn(const Checkpoint& row) {
    if (!row.frameworkState)
        return row.problem && hasSaveName(row.name);
    return isOneOf(row.family, {ultralyticsName, yolov5Name}) && !yoloStateOf(row).isReleased;
}

/// An export such as "last.onnx" lies beside its source, and is not the later for having no epoch.
void markExports(Run& run) {
    for (Checkpoint& row : run.checkpoints) {
        if (!isOwn(row) && isOneOf(fileStem(row.name), {"best", "last"}))
            row.isVisitor = true;
    }
}

void complete(const Framework& claimer, Run& run, const Context& context) {
    const OwnCheckpoints own = findOwnCheckpoints(claimer, run, isOwn, context);
    if (own.empty())
        return;
    // The names that a folder was claimed by are nearly the same for both trainers.
    if (std::ranges::count(own, claimer.name, &Checkpoint::family) == 0) {
        const auto read = std::ranges::find_if(own, [](const Checkpoint* row) { return !row->family.empty(); });
        run.layout = read != own.end() ? (*read)->family : claimer.name;
    }
    if (realName(run.path, context) == weightsFolder)
        run.home = parentPath(run.path);
    noteSettingsFile(run, allFrameworks().named(run.layout).settingsFile, context);
    run.monitor = fitnessName;
    run.mode = Mode::Max;
    run.recordedModes[run.monitor] = Mode::Max;
    run.laterWinsTie = true;
    addLog(run, own, context);
    markExports(run);

    OwnCheckpoints saves;
    for (Checkpoint* row : own) {
        // People gather the finished models of many trainings under names such as "best (2).pt".
        if (hasSaveName(row->name))
            saves.push_back(row);
        else if (yoloStateOf(*row).isStripped)
            row->training = row->name;
    }
    if (const Checkpoint* last = findNamed(saves, lastName))
        setLeftoversApart(run, saves, *last);
}

/// Only a checkpoint shows which formula gave the fitness, so its main term stands in for it.
bool completeEmpty(const Framework& self, Run& run, const Context& context) {
    noteSettingsFile(run, self.settingsFile, context);
    History log = run.hyperparameterFile.empty() ? History() : readYoloLog(run.home, context);
    if (log.curves.empty())
        return false;
    describeEmptyRun(run, std::move(log),
                     {"metrics/mAP50-95*", "metrics/mAP_0.5:0.95*", "metrics/accuracy_top1", "metrics/mIoU"});
    return true;
}

} // namespace

YoloState readYoloState(Value root, Value settings, std::string_view ownName, SourceCache& cache) {
    YoloState state;
    state.isStripped = root["epoch"].integer() == -1;
    state.isReleased = state.isStripped && isReleased(ownName, settings);
    state.bestFitness = readScalar(root["best_fitness"], cache);
    state.plannedEpochs = settings["epochs"].number();
    for (const Entry& entry : root["train_metrics"].entries()) {
        if (const auto score = readScalar(entry.value, cache))
            state.scores.emplace(entry.key.string(), *score);
    }
    if (state.isStripped || isFixedName(ownName))
        state.log = embeddedYoloLog(root["train_results"], cache);
    return state;
}

Framework yoloFramework(std::string_view name) {
    Framework yolo{name};
    yolo.claim = claim;
    yolo.checkpointFolders = {weightsFolder};
    yolo.savesOnlyModels = true;
    yolo.takesTopLevelScores = false;
    yolo.shippedAverage = {"ema", "model"};
    // This is what its own `strip_optimizer` does.
    yolo.nativeFile = {.weightsKey = "model",
                       .trainingKeys = {"ema", "optimizer", "best_fitness", "stopper", "updates", "scaler"},
                       .keepsKeys = true,
                       .finish = [](Value root) { setMember(root, "epoch", Value(std::int64_t{-1})); }};
    yolo.readSave = readSave;
    yolo.complete = complete;
    yolo.completeEmpty = completeEmpty;
    return yolo;
}

} // namespace cairn
