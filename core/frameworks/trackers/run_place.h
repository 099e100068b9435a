/// Where a run lies, and whether a record's settings name that place.
#pragma once

#include "core/runs/run.h"

namespace cairn {

class ScanCache;

/// A run's folder, or one above it.
struct Surrounding {
    std::string path;     ///< Spelled after the run's own path.
    std::string realPath; ///< Absolute, without links.
    bool isOwn = false;   ///< The run's folder, or the one that holds its folder of checkpoints.
};

/// The folders in which a store may serve the run, the nearest first. The run's own come first.
const std::vector<Surrounding>& surroundingsOf(const Run& run, ScanCache& cache, const Context& context);

/// Whether any run might have a folder of that name, as it might "checkpoints" or "outputs".
bool isCommonFolderName(std::string_view name);
/// The last part of a path that is not such a name, or "".
std::string_view tellingPartOf(std::string_view path);

/// Whether either of the next two takes a setting of this name.
bool mayTellPlace(std::string_view settingName);
/// The folders that settings such as `output_dir` say were written to, with forward slashes and no "." parts.
std::vector<std::string> outputFoldersIn(const Properties& settings);
/// The values of settings such as `run_name`.
std::vector<std::string> runNamesIn(const Properties& settings);
/// Whether a recorded output folder is `folder`, for a store in `project`. Both of those are real paths.
/// A recorded path that is absolute may be from before the project was moved.
bool namesFolder(std::string_view recorded, std::string_view folder, std::string_view project);

} // namespace cairn
