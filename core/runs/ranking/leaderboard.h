/// Ranking runs against each other, and finding the settings in which they differ.
#pragma once

#include "core/runs/contents/property.h"
#include "core/runs/run.h"

namespace cairn {

struct Standing {
    RunPtr run;
    const Checkpoint* best = nullptr; ///< Null where nothing has a score.
    double score = 0;
    std::size_t place = 0; ///< From 1, among the runs with its monitor and direction; 0 without a score.
};

/// Best first. Runs that are ranked differently cannot be compared, so each such group comes apart, the largest first.
std::vector<Standing> rankRuns(std::span<const RunPtr> runs);

struct Configuration {
    std::string_view family; ///< A name that is absent counts as a difference only within one family.
    const Properties* properties;
};

struct Variation {
    std::string name;
    std::vector<const Property*> values; ///< For each configuration; null where it has none.
};

/// The hyperparameters that are not the same everywhere. The most widely set come first, and paths and names last.
std::vector<Variation> findVariations(std::span<const Configuration> configurations);

} // namespace cairn
