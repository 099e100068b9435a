#pragma once

#include "core/io/path.h"
#include "core/runs/run.h"

#include <unordered_map>

namespace cairn {

/// Looks a recorded path up among checkpoint names, by the longest end that is one.
template <class Map>
typename Map::mapped_type findByLastComponents(const Map& byName, std::string_view recordedPath) {
    const std::string path = portablePath(recordedPath);
    for (std::string_view tail = path; !tail.empty();
         tail.remove_prefix(std::min(tail.find('/'), tail.size() - 1) + 1)) {
        if (const auto found = byName.find(tail); found != byName.end())
            return found->second;
    }
    return nullptr;
}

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

/// The run's files named `best_k_models.yaml`.
std::vector<std::string> bestKFilesOf(const Run& run);

} // namespace cairn
