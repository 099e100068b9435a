/// The runs of YOLOv5 and of its descendants YOLOv7 and YOLOv9, whose checkpoints store only the best fitness so far.
#include "core/document/document.h"
#include "core/frameworks/vision/yolo_run.h"

#include <algorithm>

namespace cairn {
namespace {

/// Stripping leaves each key in place, with None under it.
bool wrote(const Document& document) {
    const auto has = [&](std::string_view key) {
        return std::ranges::any_of(document.root.entries(),
                                   [&](const Entry& entry) { return entry.key.string() == key; });
    };
    return has("best_fitness") && has("epoch") && has("model") && !has("train_args") &&
           (has("opt") || has("updates") || has("training_results"));
}

std::shared_ptr<const void> readState(Value root, std::string_view ownName, SourceCache& cache) {
    return std::make_shared<YoloState>(readYoloState(root, root["opt"], ownName, cache));
}

} // namespace

Framework yolov5Framework() {
    Framework yolo = yoloFramework(yolov5Name);
    yolo.wrote = wrote;
    yolo.readState = readState;
    yolo.settingsFile = "opt.yaml";
    return yolo;
}

} // namespace cairn
