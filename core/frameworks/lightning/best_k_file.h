/// Lightning's `best_k_models.yaml`, a flat map from path to score.
#pragma once

#include "core/base/context.h"
#include "core/runs/framework.h"

#include <string>
#include <utility>
#include <vector>

namespace cairn {

constexpr std::string_view bestKFileName = "best_k_models.yaml";

using BestKScores = std::vector<std::pair<std::string, double>>;

/// Throws where the file holds anything else, which a rewrite would lose.
BestKScores readBestKFile(const std::string& path, const Context& context);
std::string bestKText(const BestKScores& scores);

/// These are hooks of `Framework`.
std::vector<std::string> bestKFilesOf(const Run& run, const Context& context);
std::optional<std::string> bestKTextWithout(const std::string& path, const Run& run, const CheckpointTest& isRemoved,
                                            const Context& context);
std::optional<RecordEdit> repairBestKFile(const std::string& path, const Run& run, const Context& context);
/// Of what the checkpoints' own record lists, or else of everything that has a score.
std::optional<RecordEdit> createBestKFile(const Run& run, const Context& context);

/// "drop 2 missing files, and point the rest here"
std::string describeRepair(std::size_t missingFiles, bool hasMoved);

} // namespace cairn
