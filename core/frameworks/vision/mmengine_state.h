/// What an MMEngine checkpoint stores about its launch, its best scores and the hook that saved it.
#pragma once

#include "core/frameworks/vision/mmengine_log.h"
#include "core/runs/contents/property.h"
#include "core/runs/naming/metric_names.h"

namespace cairn {

/// A metric for which the checkpoint hook keeps a best file.
struct SavedBest {
    std::string metric; ///< Empty where the hook takes the first that validation gives.
    std::optional<Mode> mode;
};

/// The best so far by one metric.
struct RunningBest {
    std::string fileName; ///< Empty where it is not recorded.
    double score = 0;
};

struct MmengineState {
    std::string experiment; ///< Ends with the name of its launch's folder.
    ValidationPlan validationPlan;
    std::vector<SavedBest> savedBests;
    std::vector<RunningBest> runningBests;
    std::vector<std::string> validatedMetrics;
};

MmengineState readMmengineState(Value root, SourceCache& cache);
/// The whole configuration of its training.
Properties readMmengineSettings(Value root);
/// The direction that the checkpoint hook takes from a metric's name where it is given no rule.
std::optional<Mode> mmengineModeOf(std::string_view metric);

} // namespace cairn
