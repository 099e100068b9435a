#pragma once

#include "core/runs/run.h"

#include <unordered_map>

namespace cairn {

/// Builds `Run::bestK`. A recorded path is only a hint: after a copy it names the original's file, so it is
/// resolved by its last components, inside the run.
class BestKRecord {
public:
    explicit BestKRecord(Run& run);

    /// Null where no checkpoint of the run has that name.
    Checkpoint* resolve(std::string_view recordedPath) const;
    /// Merges with an entry for the same file and monitor.
    void add(std::string_view recordedPath, const std::string& monitor, std::optional<double> score,
             std::string_view origin);
    /// Lists the checkpoints that no entry names, and puts the best first.
    void finish();

private:
    Run& run_;
    std::unordered_map<std::string_view, Checkpoint*> byName_;
    std::map<std::pair<std::string, std::string>, std::size_t> entryIndex_;
};

} // namespace cairn
