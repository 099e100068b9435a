/// MLflow's two stores: a tree of small files, and an SQLite database.
#pragma once

#include "core/frameworks/trackers/loose_values.h"
#include "core/frameworks/trackers/store.h"

namespace cairn {

/// Thirty-two hexadecimal digits.
bool isMlflowId(std::string_view name);
bool isMlflowExperiment(std::string_view folderName);

/// `folder` holds a folder for each experiment, as `mlruns` does.
StorePtr openMlflowFiles(const std::string& folder, const Context& context);
/// A file of `metrics/`. Returns the number of the first line that had to be left out, if one was.
std::optional<std::size_t> parseMlflowMetric(std::string_view name, std::string_view text, LooseValues& values);

/// On remote storage it is fetched whole, and without its write-ahead log.
StorePtr openMlflowDatabase(const std::string& path, const Context& context);
/// The same for the bytes of a database. `path` is for messages.
StorePtr openMlflowImage(std::string bytes, const std::string& path, const Context& context);

} // namespace cairn
