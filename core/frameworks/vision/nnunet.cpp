/// The folds of nnU-Net v2, whose checkpoints hold the whole history of their training.
#include "core/document/tensor_reader.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "nnunet";
constexpr std::string_view foldNames = "fold_*";
/// A Dice that is smoothed over the epochs. It has nothing to do with an average of the weights.
constexpr std::string_view smoothedDice = "ema_fg_dice";

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    auto history = std::make_shared<History>();
    history->axis = Axis::Epoch;
    for (const Entry& list : root["logging"].entries()) {
        if (list.key.string().ends_with("_timestamps"))
            continue;
        Curve& curve = history->curves[std::string(list.key.string())];
        std::int64_t epoch = 0;
        for (const Value& item : list.value.items()) {
            if (const auto value = readScalar(item, cache))
                curve.push_back({epoch, *value, static_cast<double>(epoch)});
            ++epoch;
        }
    }
    history->tidy();
    return history;
}

/// A checkpoint stores the epoch that comes next.
void readSave(Checkpoint& checkpoint, const Context& /*context*/) {
    if (!checkpoint.epoch || *checkpoint.epoch < 1)
        return;
    *checkpoint.epoch -= 1;
    checkpoint.logPosition = static_cast<std::int64_t>(*checkpoint.epoch);
    for (const auto& [name, curve] : stateOf<History>(checkpoint).curves) {
        if (const Point* point = pointAt(curve, *checkpoint.logPosition))
            checkpoint.offerMetric(name, point->value, MetricSource::Checkpoint);
    }
}

void noteFilesToPredictWith(Run& run, const Context& context) {
    if (!fitsPattern(realName(run.path, context), foldNames))
        return;
    std::string missing;
    for (const std::string_view name : {"plans.json", "dataset.json"}) {
        if (fileInfo(joinPath(parentPath(run.path), name), context).type == FileType::Missing)
            missing.append(missing.empty() ? "" : " and ").append(name);
    }
    if (missing.empty())
        run.notes.emplace_back(
            "Its weights predict only together with plans.json and dataset.json of the folder above.");
    else
        run.notes.push_back("Prediction needs " + missing + " in the folder above, which has no such file.");
}

void complete(const Framework& self, Run& run, const Context& context) {
    const auto isOwn = [](const Checkpoint& row) { return row.family == frameworkName; };
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    run.monitor = smoothedDice;
    run.mode = Mode::Max;
    run.recordedModes = {{run.monitor, Mode::Max}, {"train_losses", Mode::Min}, {"val_losses", Mode::Min}};

    Checkpoint& furthest = **std::ranges::max_element(own, {}, &Checkpoint::epoch);
    History history = stateOf<History>(furthest);
    history.source = furthest.path;
    addOwnLog(run, {}, std::move(history), Axis::Epoch, -1);
    noteFilesToPredictWith(run, context);

    const Checkpoint* latest = findNamed(own, "checkpoint_latest.pth");
    if (const Checkpoint* finished = findNamed(own, "checkpoint_final.pth"))
        run.mentions.push_back({finished->path, "nnU-Net's default for prediction", MentionRole::Other});
    else if (latest != nullptr && latest->epoch < furthest.epoch)
        furthest.notes.emplace_back("It got further than checkpoint_latest.pth, which nnU-Net would resume from.");
}

} // namespace

Framework nnunetFramework() {
    Framework nnunet{frameworkName};
    nnunet.documentKeys = {"network_weights", "trainer_name"};
    nnunet.savesOnlyModels = true;
    nnunet.takesTopLevelScores = false;
    nnunet.settingsKeys = {"init_args"};
    nnunet.ensembleFolders = {"fold_#"};
    nnunet.readState = readState;
    nnunet.readSave = readSave;
    nnunet.complete = complete;
    return nnunet;
}

} // namespace cairn
