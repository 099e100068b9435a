/// The Hugging Face Trainer's checkpoints, models in the form that the Hub publishes, and the Hub's cache.
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/read_document.h"
#include "core/frameworks/hub/trainer_state.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/ranking/best_k.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace cairn {
namespace {

constexpr const char* stateFile = "trainer_state.json";
constexpr const char* argumentsFile = "training_args.bin";
constexpr const char* lastStepKey = "trainer_state.global_step";
constexpr const char* firstStepKey = "trainer_state.first_step";
constexpr const char* firstRowKey = "trainer_state.first_row";

bool isMetric(std::string_view name) {
    return !isOneOf(name, {"step", "epoch", "total_flos", "num_input_tokens_seen", "train_loss"}) &&
           !name.ends_with("_runtime") && !name.ends_with("_per_second") && !name.ends_with("_time");
}

void addRow(Value row, History& history) {
    const auto step = jsonInteger(row["step"]);
    for (const Entry& entry : row.entries()) {
        const auto value = jsonNumber(entry.value);
        if (step && value && isMetric(entry.key.string()))
            history.curves[std::string(entry.key.string())].push_back(
                {*step, *value, jsonNumber(row["epoch"]).value_or(Point().epoch)});
    }
}

/// An evaluation after training may be of other weights or of a test set, so it gives only the metrics that training
/// never logged, each from its first such row.
History historyOf(Value state) {
    History history;
    bool hasEnded = false;
    for (const Value& row : state["log_history"].items()) {
        hasEnded = hasEnded || isTrainingSummary(row);
        History later;
        addRow(row, hasEnded ? later : history);
        history.curves.merge(later.curves);
    }
    history.tidy();
    return history;
}

/// The step of the weights beside a state. After training, `load_best_model_at_end` makes them those of the best step.
std::optional<std::int64_t> stepOfWeights(const Checkpoint& checkpoint, Value state, const Context& context) {
    const auto lastStep = jsonInteger(state["global_step"]);
    const std::string best = portablePath(state["best_model_checkpoint"].string());
    if (best.empty() || std::ranges::none_of(state["log_history"].items(), isTrainingSummary))
        return lastStep;
    const auto bestStep = parseInteger(std::string_view(best).substr(best.rfind('-') + 1));
    const std::string arguments = checkpoint.fileNamed(argumentsFile);
    if (arguments.empty())
        return bestStep == lastStep ? lastStep : std::nullopt;
    return readDocument(arguments, context)->root["load_best_model_at_end"].integer() == 1 ? bestStep : lastStep;
}

void readStatedMonitor(const Checkpoint& checkpoint, Run& run, const Context& context) {
    const std::string path = checkpoint.fileNamed(argumentsFile);
    if (path.empty())
        return;
    const DocumentPtr arguments = readDocument(path, context);
    const std::string name(arguments->root["metric_for_best_model"].string());
    const auto greaterIsBetter = arguments->root["greater_is_better"].integer();
    if (name.empty())
        return;
    run.monitor = name.starts_with("eval_") ? name : "eval_" + name;
    if (greaterIsBetter)
        run.mode = *greaterIsBetter != 0 ? Mode::Max : Mode::Min;
}

/// The state keeps the best score but not its name or direction, so they are looked for in the history.
void deduceMonitor(double bestScore, Run& run) {
    for (const auto& [name, curve] : run.history->curves) {
        const auto [lowest, highest] = std::ranges::minmax(curve, {}, &Point::value);
        if (!name.starts_with("eval_") || std::ranges::find(curve, bestScore, &Point::value) == curve.end())
            continue;
        run.monitor = name;
        if ((lowest.value == bestScore) != (highest.value == bestScore)) {
            run.mode = lowest.value == bestScore ? Mode::Min : Mode::Max;
            run.modeSource = ModeSource::Record;
        }
        return;
    }
}

void readRunState(const Checkpoint& newest, Run& run, const Context& context) {
    const DocumentPtr document = readJsonFile(newest.fileNamed(stateFile), context);
    const Value state = document->root;
    run.setHistory(historyOf(state));
    readStatedMonitor(newest, run, context);
    const auto bestScore = jsonNumber(state["best_metric"]);
    if (run.monitor.empty() && bestScore)
        deduceMonitor(*bestScore, run);
    const std::string_view best = state["best_model_checkpoint"].string();
    if (best.empty())
        return;
    BestKRecord record(run);
    record.add(best, run.monitor, bestScore, stateFile);
    if (const Checkpoint* named = record.resolve(best))
        run.mentions.push_back({named->path, stateFile, MentionRole::Best});
}

/// How far the history in its `trainer_state.json` goes.
std::optional<double> lastStepIn(const Checkpoint& checkpoint) {
    return checkpoint.number(lastStepKey);
}

bool wasSavedByTrainer(const Checkpoint& checkpoint) {
    const bool hasTrainersFile =
        !checkpoint.fileNamed(argumentsFile).empty() || !checkpoint.fileNamed("rng_state.pth").empty();
    return hasTrainersFile && !checkpoint.fileNamed("optimizer.pt").empty();
}

/// Every state of one training starts with the same row. Other values for that step are those of a second training.
void separateTrainings(Run& run) {
    std::map<double, std::set<double>> firstRowsByStep;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (const auto step = checkpoint.number(firstStepKey))
            firstRowsByStep[*step].insert(checkpoint.numbers.at(firstRowKey));
    }
    for (Checkpoint& checkpoint : run.checkpoints) {
        const auto step = checkpoint.number(firstStepKey);
        if (step && firstRowsByStep[*step].size() > 1)
            checkpoint.training = fmt::format("{}", checkpoint.numbers.at(firstRowKey));
    }
}

/// Sums up the first row of the history, by which `separateTrainings` goes.
void noteFirstRow(const History& history, Checkpoint& checkpoint) {
    std::int64_t firstStep = INT64_MAX;
    for (const auto& [name, curve] : history.curves)
        firstStep = std::min(firstStep, curve.front().step);
    double sum = 0;
    for (const auto& [name, curve] : history.curves) {
        if (curve.front().step == firstStep && std::isfinite(curve.front().value))
            sum += curve.front().value;
    }
    if (!history.curves.empty()) {
        checkpoint.numbers[firstStepKey] = static_cast<double>(firstStep);
        checkpoint.numbers[firstRowKey] = sum;
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    const Checkpoint* newest = nullptr;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (lastStepIn(checkpoint) && (newest == nullptr || lastStepIn(checkpoint) > lastStepIn(*newest)))
            newest = &checkpoint;
    }
    for (Checkpoint& checkpoint : run.checkpoints) {
        constexpr std::string_view prefix = "checkpoint-";
        if (!checkpoint.isFolder || !checkpoint.name.starts_with(prefix) || lastStepIn(checkpoint))
            continue;
        checkpoint.step = parseInteger(std::string_view(checkpoint.name).substr(prefix.size()));
        // The Trainer writes its state last, and cannot resume without it.
        if (!checkpoint.problem && (newest != nullptr || wasSavedByTrainer(checkpoint))) {
            checkpoint.problem = {ProblemKind::Missing, "trainer_state.json is missing: the save never finished"};
            checkpoint.resumable = false;
        }
    }
    separateTrainings(run);
    completeByTable(self, run, context);
    try {
        if (newest != nullptr)
            readRunState(*newest, run, context);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    if (run.monitor.empty() && run.history->find("eval_loss") != nullptr)
        adoptMonitor(run, "eval_loss");
}

/// Takes the step, epoch and scores from the state, for a checkpoint that has one.
void readTrainerState(Checkpoint& checkpoint, const Context& context) {
    const std::string path = checkpoint.isFolder ? checkpoint.fileNamed(stateFile) : "";
    if (path.empty())
        return;
    const DocumentPtr document = readStateWithEndsOfHistory(path, context);
    const Value state = document->root;
    const History history = historyOf(state);
    const auto lastStep = jsonInteger(state["global_step"]);
    if (lastStep)
        checkpoint.numbers[lastStepKey] = static_cast<double>(*lastStep);
    noteFirstRow(history, checkpoint);
    checkpoint.logPosition = checkpoint.step = stepOfWeights(checkpoint, state, context);
    checkpoint.epoch.reset();
    if (checkpoint.step == lastStep)
        checkpoint.epoch = jsonNumber(state["epoch"]);
    else if (checkpoint.step)
        checkpoint.epoch = history.epochAt(*checkpoint.step);
    if (checkpoint.epoch && (*checkpoint.epoch < 0 || std::isnan(*checkpoint.epoch)))
        checkpoint.epoch.reset();
    checkpoint.basis = checkpoint.hasCounter() ? Basis::Stored : Basis::Guessed;
    for (const auto& [name, curve] : history.curves) {
        if (const Point* point = checkpoint.step ? pointAt(curve, *checkpoint.step) : nullptr)
            checkpoint.offerMetric(name, point->value, MetricSource::Log);
    }
}

/// Without its scheduler, the Trainer skips the optimizer too, and says nothing.
void requireScheduler(SaveCheck& save) {
    const auto has = [&](std::string_view name) { return !save.checkpoint().fileNamed(name).empty(); };
    if (has(stateFile) && (has("optimizer.pt") || has("optimizer.bin")) && !has("scheduler.pt"))
        save.contents().lackedToResume.emplace_back("scheduler.pt");
}

bool holdsSave(const Folder& folder) {
    return folder.hasFile(stateFile) && folder.anyFile(isDocumentName);
}

bool holdsPublishedModel(const Folder& folder) {
    const Frameworks& frameworks = folder.frameworks();
    const auto isProof = [&](std::string_view name) {
        return name.ends_with(".safetensors.index.json") || name.ends_with(".bin.index.json") || isShardName(name) ||
               frameworks.adapterOf(name) != nullptr;
    };
    // Many programs save a "model.pkl" beside a "config.json".
    const auto isWeights = [&](std::string_view name) {
        return frameworks.roleOf(name) == FileRole::Weights && name != "model.pkl";
    };
    const bool hasConfiguration = folder.hasFile("config.json") || folder.hasFile("adapter_config.json");
    return folder.anyFile(isProof) || (hasConfiguration && folder.anyFile(isWeights));
}

bool isHubCacheFolder(const std::string& folder, const Context& context) {
    if (!isOneOf(fileName(folder), {"snapshots", "blobs"}))
        return false;
    const Patterns repositories{"models--*", "datasets--*", "spaces--*", "kernels--*"};
    return fitsAny(fileName(parentPath(folder)), repositories) ||
           entryInfo(joinPath(folder, ".huggingface-shared-blobs"), context);
}

} // namespace

Framework huggingFaceFramework() {
    Framework trainer{"huggingface"};
    trainer.holdsSave = holdsSave;
    trainer.saveFolderNames = {"checkpoint-#", "tmp-checkpoint-#"};
    trainer.holdsPublishedModel = holdsPublishedModel;
    trainer.complete = complete;

    trainer.isBorrowedFrom = true;
    trainer.files = {{.pattern = "pytorch_model", .role = FileRole::Weights, .isStem = true},
                     {.pattern = "diffusion_pytorch_model", .role = FileRole::Weights, .isStem = true},
                     {.pattern = "diffusion_pytorch_model.*.safetensors", .role = FileRole::Weights},
                     {.pattern = "diffusion_pytorch_model.*.bin", .role = FileRole::Weights},
                     {.pattern = "tf_model*.h5"},
                     {.pattern = "rng_state", .role = FileRole::State, .isStem = true},
                     {.pattern = "training_args", .role = FileRole::State, .isStem = true},
                     {.pattern = argumentsFile, .role = FileRole::State, .hasSettings = true},
                     {.pattern = stateFile}};
    trainer.stateFile = stateFile;
    trainer.checkSave = requireScheduler;
    trainer.readSave = readTrainerState;

    trainer.sharedCache = {"Hugging Face's cache",
                           "where every program expects the Hub's own files, and which `hf cache` can clear",
                           isHubCacheFolder};
    return trainer;
}

} // namespace cairn
