/// Asking the trackers, and the user, for the logs that may be a run's.
#pragma once

#include "core/runs/matching/found_log.h"
#include "core/runs/run.h"

#include <set>

namespace cairn {

class Frameworks;
class ScanCache;

/// What the user names as a log, read once for a whole scan.
struct NamedLogs {
    std::vector<FoundLog> files;
    std::vector<FoundLog> records; ///< Where it is a tracker's.

    bool isEmpty() const { return files.empty() && records.empty(); }
};

/// Throws where the path holds no log. Gives none for an empty path.
NamedLogs readNamedLogs(const std::string& path, const Frameworks& frameworks, ScanCache& cache,
                        const Context& context);

struct Records {
    std::vector<FoundLog> all;
    /// The paths and ids of those that lie beside the run together with others of their tracker.
    std::set<std::pair<std::string, std::string>> contested;
};

/// A store that cannot be read becomes a warning of the run. Where the user names a log, the other records give only
/// names and settings.
Records recordsOf(Run& run, const NamedLogs& named, const Frameworks& frameworks, ScanCache& cache,
                  const Context& context);
/// Takes the record's name, hyperparameters and directions, where the run has none yet.
void takeDescription(const FoundLog& record, Run& run);

} // namespace cairn
