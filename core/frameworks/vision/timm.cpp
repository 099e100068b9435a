/// timm's runs, whose checkpoints store their own score under the name `metric`.
#include "core/base/text.h"
#include "core/document/document.h"
#include "core/document/tensor_reader.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/runs/logs/logs.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "timm";
constexpr std::string_view recoveryNames = "recovery-#-#.pth.tar";
constexpr std::string_view lastName = "last.pth.tar";

struct State {
    std::optional<double> score;
    std::string column; ///< What the log calls the score, going by the arguments. Empty where there are none.
    bool hasUnscoredAverage = false;
};

/// The ImageNet example has most of these keys too, and its descendants store scores under their own names.
bool wrote(const Document& document) {
    const Value root = document.root;
    if (root["version"].integer() != 2 || root["epoch"].isNone() || root["arch"].isNone() ||
        root["state_dict"].isNone())
        return false;
    return std::ranges::none_of(root.entries(), [](const Entry& entry) {
        return entry.key.string() != "metric" && entry.value.number() && isScoreName(entry.key.string());
    });
}

/// An average that is kept on the CPU is never validated.
bool validatesAverage(Value root) {
    return root["args"]["model_ema_force_cpu"].integer() != 1;
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    auto state = std::make_shared<State>();
    state->score = readScalar(root["metric"], cache);
    const Value split = root["args"]["val_split"];
    if (split.kind() == Kind::String && split.string().empty())
        state->column = "train_loss";
    else if (const std::string_view metric = root["args"]["eval_metric"].string(); !metric.empty())
        state->column = "eval_" + std::string(metric);
    state->hasUnscoredAverage = !root["state_dict_ema"].isNone() && !validatesAverage(root);
    return state;
}

void readSave(Checkpoint& checkpoint, const Context& /*context*/) {
    if (stateOf<State>(checkpoint).hasUnscoredAverage)
        checkpoint.notes.emplace_back(
            "Its EMA was never validated, so its score and its export are of the raw weights.");
    if (isOneOf(checkpoint.name, {"tmp.pth.tar", "recovery_tmp.pth.tar"})) {
        checkpoint.problem = {ProblemKind::Truncated, "its save was never finished", true};
        checkpoint.resumable = false;
    }
}

/// Nothing where the checkpoint has no score, or the log no row for it.
std::optional<bool> agreesWith(const Curve& curve, const Checkpoint& row) {
    constexpr double tolerance = 1e-4;
    const auto score = stateOf<State>(row).score;
    const Point* point = pointAt(curve, wholeNumber(row.epoch.value_or(-1)).value_or(-1));
    if (!score || point == nullptr)
        return std::nullopt;
    return sameScore(*score, point->value) || std::abs(*score - point->value) <= tolerance * std::abs(*score);
}

/// The arguments do not always say whether there was validation data, so the column that holds the scores decides.
std::string findColumn(const OwnCheckpoints& own, const History& log) {
    std::string column = stateOf<State>(**std::ranges::max_element(own, {}, &Checkpoint::epoch)).column;
    const auto countAgreeing = [&](const Curve& curve) {
        return std::ranges::count_if(own, [&](const Checkpoint* row) { return agreesWith(curve, *row) == true; });
    };
    const Curve* stated = log.find(column);
    std::ptrdiff_t most = stated != nullptr ? countAgreeing(*stated) : 0;
    for (const auto& [name, curve] : log.curves) {
        if (const std::ptrdiff_t agreeing = countAgreeing(curve); agreeing > most) {
            column = name;
            most = agreeing;
        }
    }
    return column;
}

/// Nothing where the saver's best has neither the highest score nor the lowest, or where all are equal.
std::optional<Mode> modeShownByBest(const OwnCheckpoints& saves, const std::string& metric) {
    const Checkpoint* best = findNamed(saves, "model_best.pth.tar");
    const auto score = best != nullptr ? best->score(metric) : std::nullopt;
    const auto isHigher = [&](const Checkpoint* row) { return score && row->score(metric).value_or(*score) > *score; };
    const auto isLower = [&](const Checkpoint* row) { return score && row->score(metric).value_or(*score) < *score; };
    if (std::ranges::any_of(saves, isHigher) == std::ranges::any_of(saves, isLower))
        return std::nullopt;
    return std::ranges::any_of(saves, isLower) ? Mode::Max : Mode::Min;
}

void addScores(Run& run, const OwnCheckpoints& saves, History log) {
    const std::string column = findColumn(saves, log);
    const std::string monitor = column.empty() ? "metric" : column;
    OwnCheckpoints described;
    for (Checkpoint* row : saves) {
        if (const auto score = stateOf<State>(*row).score) {
            row->offerMetric(monitor, *score, MetricSource::Checkpoint);
            run.monitor = monitor;
        }
        const Curve* curve = log.find(column);
        if (curve == nullptr || agreesWith(*curve, *row) != false)
            described.push_back(row);
    }
    addOwnLog(run, described, std::move(log), Axis::Epoch, 0);
    if (column.empty() || run.monitor.empty())
        return;
    // Only a loss falls in timm's own script, but copies of it add errors of their own.
    run.mode = modeFromName(column) ? modeFromName(column) : modeShownByBest(saves, column);
    if (run.mode)
        run.recordedModes[column] = *run.mode;
}

void complete(const Framework& self, Run& run, const Context& context) {
    const auto isOwn = [](const Checkpoint& row) {
        return row.family == frameworkName || isUnreadSave(row, {"checkpoint-#.pth.tar"});
    };
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    OwnCheckpoints saves;
    std::optional<double> recoveredEpoch;
    for (Checkpoint* row : own) {
        // A recovery file is written within its epoch, so that epoch's scores are not its own.
        if (fitsPattern(row->name, recoveryNames)) {
            row->isVouchedFor = true;
            row->training = "recovery";
            recoveredEpoch = std::max(recoveredEpoch, row->epoch);
            continue;
        }
        if (const auto numbered = parseName(row->name).save; numbered && !row->epoch)
            row->epoch = static_cast<double>(*numbered);
        if (fitsPattern(row->name, "milestone-#.pth.tar"))
            run.mentions.push_back({row->path, "timm's list of milestones", MentionRole::Other});
        saves.push_back(row);
    }
    if (saves.empty())
        return;
    noteSettingsFile(run, self.settingsFile, context);
    addScores(run, saves, readLogs(run.home, entriesOrNone(run.home, context), self.logFiles, {}, context));
    const Checkpoint* last = findNamed(saves, lastName);
    if (last == nullptr)
        return;
    std::erase_if(saves, [](const Checkpoint* row) { return row->problem.has_value(); });
    if (!recoveredEpoch)
        setLeftoversApart(run, saves, *last);
    else if (last->epoch >= recoveredEpoch)
        run.mentions.push_back({last->path, "timm's saver", MentionRole::Latest});
}

bool completeEmpty(const Framework& self, Run& run, const Context& context) {
    noteSettingsFile(run, self.settingsFile, context);
    if (run.hyperparameterFile.empty())
        return false;
    History log = readLogs(run.home, entriesOrNone(run.home, context), self.logFiles, {}, context);
    if (log.curves.empty())
        return false;
    const Properties settings = readSettingsFile(run.hyperparameterFile, context);
    const auto metric = std::ranges::find(settings, "eval_metric", &Property::name);
    if (metric == settings.end())
        return false;
    if (const std::string column = "eval_" + metric->text(); log.curves.contains(column))
        run.monitor = column;
    describeEmptyRun(run, std::move(log), {});
    return true;
}

} // namespace

Framework timmFramework() {
    Framework timm{frameworkName};
    timm.wrote = wrote;
    timm.savesOnlyModels = true;
    timm.takesTopLevelScores = false;
    timm.shippedAverage = {.key = "state_dict_ema", .trainedKey = "state_dict", .isShipped = validatesAverage};
    timm.nativeFile = {"state_dict", {"state_dict_ema", "optimizer", "amp_scaler", "task_state"}};
    timm.spareKeys = {"task_state"};
    timm.settingsFile = "args.yaml";
    timm.logFiles = {"summary.csv"};
    timm.readState = readState;
    timm.readSave = readSave;
    timm.complete = complete;
    timm.completeEmpty = completeEmpty;
    return timm;
}

} // namespace cairn
