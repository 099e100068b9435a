/// Ultralytics' runs, whose checkpoints store their own scores and a copy of the log.
#include "core/document/value.h"
#include "core/frameworks/vision/yolo_run.h"

namespace cairn {
namespace {

std::shared_ptr<const void> readState(Value root, std::string_view ownName, SourceCache& cache) {
    return std::make_shared<YoloState>(readYoloState(root, root["train_args"], ownName, cache));
}

} // namespace

Framework ultralyticsFramework() {
    Framework ultralytics = yoloFramework(ultralyticsName);
    ultralytics.documentKeys = {"model", "train_args"};
    ultralytics.readState = readState;
    ultralytics.settingsFile = "args.yaml";
    ultralytics.settingsKeys = {"train_args"};
    ultralytics.logFiles = {"results.csv"};
    ultralytics.versionKeys = {{"version", "ultralytics_version"}};
    return ultralytics;
}

} // namespace cairn
