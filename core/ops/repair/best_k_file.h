/// Lightning's `best_k_models.yaml`, a flat map from path to score.
#pragma once

#include "core/ops/journal/transaction.h"

#include <string>
#include <utility>
#include <vector>

namespace cairn {

using BestKScores = std::vector<std::pair<std::string, double>>;

/// Throws where the file holds anything else, which a rewrite would lose.
BestKScores readBestKFile(const std::string& path);
std::string bestKText(const BestKScores& scores);
Change writeBestKFile(Stamp target, const BestKScores& scores);

} // namespace cairn
