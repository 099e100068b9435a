/// detectron2's runs, whose checkpoints store an iteration and nothing about their quality.
#include "core/base/text.h"
#include "core/document/document.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/registry.h"
#include "core/frameworks/vision/last_checkpoint.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "detectron2";
constexpr std::string_view trainingLoss = "total_loss";

struct State {
    bool isUnmistakable = false; ///< Its keys are not ones that a home-made loop would choose as well.
};

bool isZooFile(Value root) {
    return !root["blobs"].entries().empty() || (!root["__author__"].isNone() && !root["model"].entries().empty());
}

/// `DefaultTrainer` has kept its optimizer under `trainer` since 0.5. Before that, and in a plain loop, it is at the
/// top.
bool wrote(const Document& document) {
    const Value root = document.root;
    const bool hasTrainingState = !root["trainer"]["iteration"].isNone() || !root["trainer"]["_trainer"].isNone() ||
                                  !root["trainer"]["optimizer"].isNone() ||
                                  (!root["scheduler"].isNone() && root["epoch"].isNone());
    return isZooFile(root) || (!root["model"].isNone() && !root["iteration"].isNone() && hasTrainingState);
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& /*cache*/) {
    return std::make_shared<State>(State{isZooFile(root) || !root["trainer"].isNone()});
}

/// The task may follow the name of a dataset, as in "coco_val/bbox/AP". Training logs accuracies too, such as
/// "fast_rcnn/cls_accuracy", and those must score no checkpoint.
bool isEvaluation(std::string_view metric) {
    const auto isTask = [](std::string_view part) {
        return isOneOf(part, {"bbox", "segm", "keypoints", "sem_seg", "panoptic_seg", "box_proposals"});
    };
    return std::ranges::any_of(split(metric, '/'), isTask) || isHeldOut(metric);
}

std::vector<std::string> headlineMetricsOf(const History& log) {
    std::vector<std::string> metrics;
    for (const std::string_view headline :
         {"*panoptic_seg/PQ", "*bbox/AP", "*segm/AP", "*keypoints/AP", "*sem_seg/mIoU"}) {
        for (const auto& [name, curve] : log.curves) {
            if (fitsPattern(name, headline))
                metrics.push_back(name);
        }
    }
    return metrics;
}

/// The evaluation after training is logged one iteration past the last.
std::int64_t findLastIteration(const OwnCheckpoints& own, const History& log) {
    if (const Checkpoint* last = findNamed(own, "model_final.pth"); last != nullptr && last->step)
        return *last->step;
    const Curve* loss = log.find(trainingLoss);
    return loss != nullptr ? loss->back().step : -1;
}

void takeEvaluations(Checkpoint& row, std::int64_t step, bool isLast, const History& log, std::size_t logIndex) {
    row.logPosition = step;
    for (const auto& [name, curve] : log.curves) {
        const bool isEvaluated = isEvaluation(name);
        const Point* point = isEvaluated || name == trainingLoss ? pointAt(curve, step) : nullptr;
        if (const Point* after = isEvaluated && isLast ? pointAt(curve, step + 1) : nullptr) {
            point = after;
            row.logPosition = after->step;
        }
        if (point != nullptr)
            row.offerLogged(name, point->value, {logIndex, Axis::Step, static_cast<double>(point->step)});
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    History log = readLogs(run.home, entriesOrNone(run.home, context), self.logFiles, self.logColumns, context);
    const bool hasLog = log.axis == Axis::Step && !log.curves.empty();
    const auto isOwn = [&](const Checkpoint& row) {
        if (row.family == frameworkName)
            return hasLog || stateOf<State>(row).isUnmistakable;
        // Older files that were slimmed, and those that cannot be read, have only their names.
        return hasLog && row.family.empty() && fitsPattern(row.name, "model_#.pth");
    };
    if (std::ranges::none_of(run.checkpoints, isOwn)) {
        run.layout = allFrameworks().fallback().name;
        return completeByTable(allFrameworks().fallback(), run, context);
    }
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    noteSettingsFile(run, self.settingsFile, context);
    const std::int64_t lastIteration = findLastIteration(own, log);
    for (Checkpoint* row : own) {
        if (!row->step && fitsPattern(row->name, "model_#.pth"))
            row->step = parseInteger(split(row->name.substr(row->name.find('_') + 1), '.').front());
        if (row->step && isCount(static_cast<double>(*row->step)) && hasLog)
            takeEvaluations(*row, *row->step, row->step == lastIteration, log, run.logs.size());
    }
    adoptHeadlineMetric(run, headlineMetricsOf(log));
    addOwnLog(run, {}, std::move(log), Axis::Step, 0);
}

std::optional<RecordEdit> repairRecord(const std::string& path, const Run& run, const Context& context) {
    return repairLastCheckpoint(path, PointerSpelling::Name, run, context);
}

} // namespace

Framework detectron2Framework() {
    Framework detectron2{frameworkName};
    detectron2.wrote = wrote;
    detectron2.savesOnlyModels = true;
    detectron2.settingsFile = "config.yaml";
    detectron2.logFiles = {"metrics.json"};
    detectron2.logColumns.step = "iteration";
    detectron2.readState = readState;
    detectron2.complete = complete;
    detectron2.recordFiles = lastCheckpointFiles;
    detectron2.repairRecord = repairRecord;
    return detectron2;
}

} // namespace cairn
