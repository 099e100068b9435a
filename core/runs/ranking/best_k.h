/// A run's own record of its best checkpoints, set against what is on disk.
#pragma once

#include "core/runs/run.h"

#include <unordered_map>

namespace cairn {

/// A recorded path is only a hint: after a copy it names the original's file, so it is resolved by its last
/// components, inside the run. The run's checkpoints must stay in place while this lives.
class RecordedNames {
public:
    explicit RecordedNames(const Run& run);

    /// The checkpoint whose name is the longest end of the path, or null.
    const Checkpoint* resolve(std::string_view recordedPath) const;

private:
    std::unordered_map<std::string_view, const Checkpoint*> byName_;
};

/// Builds `Run::bestK`.
class BestKRecord {
public:
    explicit BestKRecord(Run& run) : run_(run), names_(run) {}

    /// As `RecordedNames::resolve`, for a checkpoint that may be changed.
    Checkpoint* resolve(std::string_view recordedPath) const;
    /// Merges with an entry for the same file and monitor.
    void add(std::string_view recordedPath, const std::string& monitor, std::optional<double> score,
             std::string_view origin);
    /// Lists the checkpoints that no entry names, and puts the best first.
    void finish();

private:
    Run& run_;
    RecordedNames names_;
    std::map<std::pair<std::string, std::string>, std::size_t> entryIndex_;
};

} // namespace cairn
