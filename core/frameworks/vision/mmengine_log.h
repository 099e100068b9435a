/// MMEngine's `scalars.json`, in which `step` is the iteration of a training row, but may be the epoch of a validation.
#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"

#include <span>

namespace cairn {

/// What a run's settings say of when it validates, and of how it logs that.
struct ValidationPlan {
    bool logsEpochs = true;        ///< The `step` of a validation is its epoch, which is 0 in a loop without epochs.
    std::int64_t interval = 0;     ///< In iterations. It is 0 where that is unknown, or changes.
    std::int64_t first = 0;        ///< No validation comes before this iteration.
    std::int64_t last = INT64_MAX; ///< The iteration that ends the training.
};

/// One row of the log.
struct LoggedScalars {
    bool isValidation = false;
    std::int64_t position = 0; ///< The iteration at which it is drawn.
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> iteration;
    std::vector<std::pair<std::string, double>> values; ///< In the order of the row.
};

/// What one start of the program logged, into a folder that is named after the time.
struct Launch {
    std::string name;
    std::string path;
    std::vector<LoggedScalars> rows;
    std::vector<std::string> warnings;
};

/// What Cairn calls a metric of validation. A loss gets a prefix, since training logs one of the same name.
std::string validationName(std::string_view metric);

Launch parseScalarsLog(std::string_view text, const ValidationPlan& plan, const Context& context);
/// The launches of a run, oldest first. Each warning names its file.
std::vector<Launch> readLaunches(const std::string& folder, const ValidationPlan& plan, const Context& context);
/// The curves of launches that follow each other, without what each one's restart abandoned.
History joinLaunches(std::span<const Launch* const> launches);

} // namespace cairn
