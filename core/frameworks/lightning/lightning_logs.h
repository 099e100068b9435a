#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"

namespace cairn {

/// What a Lightning logger left in one folder.
struct LoggerFolder {
    History history;
    std::string hyperparameterFile;
};

/// `metrics.csv`, completed by the TensorBoard event files.
LoggerFolder readLoggerFolder(const std::string& folder, const Context& context);
/// The `version_N` folders near a run whose checkpoints were sent elsewhere with `dirpath`, newest first.
std::vector<std::string> nearbyLoggerFolders(const std::string& runFolder);

} // namespace cairn
