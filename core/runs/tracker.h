/// What Cairn asks of a tracker, which records runs but saves no checkpoints itself.
#pragma once

#include "core/base/context.h"
#include "core/runs/matching/found_log.h"
#include "core/runs/run.h"

namespace cairn {

class Folder;
class ScanCache;

/// Each hook may be left out. They run on several threads at once, and never write. A store that cannot be read whole
/// gives a record with a warning in its history, or an `Error` that names it.
struct Tracker {
    /// The records that may be this run's. It is asked for every run, once the checkpoints are read.
    std::vector<FoundLog> (*recordsOf)(const Run& run, ScanCache& cache, const Context& context) = nullptr;
    /// Whether the folder holds records, going by names alone. It is asked for every folder of a walk.
    bool (*holdsRecords)(const Folder& folder) = nullptr;
    /// All the records of such a folder. Those that no run takes are runs that saved nothing.
    std::vector<FoundLog> (*recordsIn)(const std::string& folder, ScanCache& cache, const Context& context) = nullptr;
    /// The records of a file or folder that the user names as a log. None where it is not this tracker's.
    std::vector<FoundLog> (*recordsAt)(const std::string& path, ScanCache& cache, const Context& context) = nullptr;
    /// Whether a subfolder holds only the tracker's copies and working files, so that a walk passes it over.
    bool (*isOwnFolder)(const Folder& parent, std::string_view subfolder) = nullptr;
};

} // namespace cairn
