/// Finding the folders that Lightning's loggers wrote.
#pragma once

#include "core/base/context.h"
#include "core/runs/framework.h"

namespace cairn {

/// What a Lightning logger left in one folder.
struct LoggerFolder {
    History history;
    std::string hyperparameterFile;
};

LoggerFolder readLoggerFolder(const Framework& lightning, const std::string& folder, const Context& context);
/// The `version_N` folders near a run whose checkpoints were sent elsewhere with `dirpath`, newest first.
std::vector<std::string> nearbyLoggerFolders(const std::string& runFolder, const Context& context);

} // namespace cairn
