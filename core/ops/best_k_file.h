#pragma once

#include "core/ops/transaction.h"
#include "core/runs/best_k.h"

/// Lightning's `best_k_models.yaml`, a flat map from path to score.
namespace cairn {

using BestKScores = std::vector<std::pair<std::string, double>>;

/// Throws where the file holds anything else, which a rewrite would lose.
BestKScores readBestKFile(const std::string& path);
std::string bestKText(const BestKScores& scores);
Change writeBestKFile(Stamp target, const BestKScores& scores);

/// The checkpoint that a recorded path names, by its last components. Null where the run has none.
class RecordedNames {
public:
    explicit RecordedNames(const Run& run);
    const Checkpoint* resolve(std::string_view recordedPath) const;

private:
    std::map<std::string_view, const Checkpoint*> byName_;
};

} // namespace cairn
