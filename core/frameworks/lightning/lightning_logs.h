/// Finding the folders that Lightning's loggers wrote.
#pragma once

#include "core/base/context.h"
#include "core/runs/framework.h"

namespace cairn {

/// What a Lightning logger left in one folder.
struct LoggerFolder {
    History history;
    std::string hyperparameterFile;
    const FoundLog* record = nullptr; ///< Where the history is a tracker's.
};

LoggerFolder readLoggerFolder(const Framework& lightning, const std::string& folder, const Context& context);
/// The `version_N` folders near a run whose checkpoints were sent elsewhere with `dirpath`, newest first.
std::vector<std::string> nearbyLoggerFolders(const std::string& runFolder, const Context& context);

/// Whether a tracker's history is as Lightning's loggers write it: by step, and with the epoch beside each score.
bool countsAsLightning(const History& history);
/// DVCLive turns "val_loss" into "val/loss". Where it did so to the monitor, this undoes it for every metric.
void restoreMetricNames(History& history, const std::string& monitor);

} // namespace cairn
