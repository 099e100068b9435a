/// What the runs of Ultralytics and YOLOv5 have in common: `weights/`, a fitness, and files that are stripped at the
/// end.
#pragma once

#include "core/frameworks/vision/yolo_log.h"
#include "core/runs/framework.h"

namespace cairn {

constexpr std::string_view ultralyticsName = "ultralytics";
constexpr std::string_view yolov5Name = "yolov5";

struct YoloState {
    bool isStripped = false;           ///< The end of training erased its epoch, its best fitness and its optimizer.
    bool isReleased = false;           ///< It is a pretrained model that was downloaded to start from.
    std::optional<double> bestFitness; ///< The best so far.
    std::optional<double> plannedEpochs;
    YoloScores scores; ///< Empty in YOLOv5 and in the first releases of Ultralytics.
    History log;       ///< Its copy of the log. That of a numbered file is not kept, since there can be thousands.
};

/// Reads what both trainers store. `settings` are the arguments of the training.
YoloState readYoloState(Value root, Value settings, std::string_view ownName, SourceCache& cache);
/// The entries and hooks that both have.
Framework yoloFramework(std::string_view name);

} // namespace cairn
