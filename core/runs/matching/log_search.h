/// Finding and reading the logs in and near a run's folder. docs/logs.md lists the places.
#pragma once

#include "core/runs/matching/found_log.h"
#include "core/runs/run.h"
#include "core/storage/file_info.h"

#include <span>

namespace cairn {

/// The folder that holds a run's own files, which lies above one that is called "weights" or the like.
std::string homeOf(const std::string& runFolder, const Context& context);
/// Those in the run's own folders, and those elsewhere that have its folder's name.
std::vector<FoundLog> findLogs(const Run& run, const Context& context);
/// The tables, JSON and events that lie directly in a folder and look like logs.
std::vector<FoundLog> readLogsIn(const std::string& folder, std::span<const FolderEntry> entries,
                                 const Context& context);
/// A file, or all the logs in and below a folder. Throws where there is none, or none has a number.
std::vector<FoundLog> readLogsAt(const std::string& path, const Context& context);

/// Going by the name alone.
bool mayBeLog(std::string_view fileName);
/// As "train_log.csv" and "metrics.jsonl" are, and "labels.csv" is not.
bool isNamedAsLog(std::string_view fileName);
/// As "logs" and "tensorboard" are.
bool isLogFolderName(std::string_view name);
/// As "checkpoints" and "saved_models" are.
bool isSaveFolderName(std::string_view name);

} // namespace cairn
