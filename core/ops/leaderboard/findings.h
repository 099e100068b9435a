/// What a run's curves say about how it went. docs/leaderboard.md has each rule.
#pragma once

#include "core/ops/leaderboard/leaderboard.h"

namespace cairn {

/// What is known of a run beyond its curves.
struct Circumstances {
    std::string badWeights; ///< What is wrong with its newest weights, or "".
    bool isRunning = false;
};

std::vector<RunFinding> findingsOf(const Run& run, const Circumstances& circumstances);

} // namespace cairn
