#include "core/runs/huggingface.h"

#include "core/formats/json_value.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/runs/best_k.h"
#include "core/runs/layout.h"

#include <utility>

namespace cairn {
namespace {

std::string fileOf(const Checkpoint& checkpoint, std::string_view name) {
    const std::string path = joinPath(checkpoint.path, name);
    return std::ranges::find(checkpoint.files, path, &CheckpointFile::path) != checkpoint.files.end() ? path : "";
}

bool isMetric(std::string_view name) {
    return !isOneOf(name, {"step", "epoch", "total_flos", "num_input_tokens_seen", "train_loss"}) &&
           !name.ends_with("_runtime") && !name.ends_with("_per_second") && !name.ends_with("_time");
}

History historyOf(Value state) {
    History history;
    for (const Value& row : state["log_history"].items()) {
        const auto step = jsonInteger(row["step"]);
        for (const Entry& entry : row.entries()) {
            const auto value = jsonNumber(entry.value);
            if (step && value && isMetric(entry.key.string()))
                history.series[std::string(entry.key.string())].push_back(
                    {*step, *value, jsonNumber(row["epoch"]).value_or(Point().epoch)});
        }
    }
    history.tidy();
    return history;
}

void readStatedMonitor(const Checkpoint& checkpoint, Run& run) {
    const std::string path = fileOf(checkpoint, "training_args.bin");
    if (path.empty())
        return;
    const DocumentPtr arguments = readDocument(path);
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
    for (const auto& [name, series] : run.history->series) {
        const auto [lowest, highest] = std::ranges::minmax(series, {}, &Point::value);
        if (!name.starts_with("eval_") || std::ranges::find(series, bestScore, &Point::value) == series.end())
            continue;
        run.monitor = name;
        if ((lowest.value == bestScore) != (highest.value == bestScore)) {
            run.mode = lowest.value == bestScore ? Mode::Min : Mode::Max;
            run.modeSource = ModeSource::Record;
        }
        return;
    }
}

void readRunState(const Checkpoint& newest, Run& run) {
    const DocumentPtr document = readJsonFile(fileOf(newest, "trainer_state.json"));
    const Value state = document->root;
    run.setHistory(historyOf(state));
    readStatedMonitor(newest, run);
    const auto bestScore = jsonNumber(state["best_metric"]);
    if (run.monitor.empty() && bestScore)
        deduceMonitor(*bestScore, run);
    if (const std::string_view best = state["best_model_checkpoint"].string(); !best.empty())
        BestKRecord(run).add(best, run.monitor, bestScore, "trainer_state.json");
}

void complete(Run& run, const Task& task) {
    const Checkpoint* newest = nullptr;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.logPosition && (newest == nullptr || checkpoint.step > newest->step))
            newest = &checkpoint;
    }
    for (Checkpoint& checkpoint : run.checkpoints) {
        constexpr std::string_view prefix = "checkpoint-";
        if (!checkpoint.isFolder || !checkpoint.name.starts_with(prefix) || checkpoint.logPosition)
            continue;
        checkpoint.step = parseInteger(std::string_view(checkpoint.name).substr(prefix.size()));
        // The Trainer writes its state last, and cannot resume without it.
        if (!checkpoint.problem && (newest != nullptr || !fileOf(checkpoint, "optimizer.pt").empty())) {
            checkpoint.problem = {ProblemKind::Missing, "trainer_state.json is missing: the save never finished"};
            checkpoint.resumable = false;
        }
    }
    plainLayout.complete(run, task);
    const std::string likeliest = std::exchange(run.monitor, "");
    try {
        if (newest != nullptr)
            readRunState(*newest, run);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    if (run.monitor.empty())
        run.monitor = run.history->find("eval_loss") != nullptr ? "eval_loss" : likeliest;
}

} // namespace

void readTrainerState(Checkpoint& checkpoint) {
    const std::string path = checkpoint.isFolder ? fileOf(checkpoint, "trainer_state.json") : "";
    if (path.empty())
        return;
    const DocumentPtr document = readJsonFile(path);
    checkpoint.logPosition = checkpoint.step = jsonInteger(document->root["global_step"]);
    checkpoint.epoch = jsonNumber(document->root["epoch"]);
    if (!(checkpoint.epoch >= 0))
        checkpoint.epoch.reset();
    for (const auto& [name, series] : historyOf(document->root).series) {
        if (const Point* point = checkpoint.step ? pointAt(series, *checkpoint.step) : nullptr)
            checkpoint.offerMetric(name, point->value, MetricSource::Log);
    }
}

const Layout huggingFaceLayout{"huggingface", nullptr, complete};

} // namespace cairn
