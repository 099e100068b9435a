/// Giving checkpoints the scores that a log holds for them.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// For a framework that knows how its log counts. Adds the log to the run's curves, and gives each model the values in
/// the row whose counter is the model's own plus `offset`. Epochs are left as they are.
void addLogByRule(Run& run, const std::string& path, History history, Axis counter, int offset);

/// Gives each of the rows the values that the history has at its counter. `log` is a position in `Run::logs`.
void takeLoggedScores(std::span<Checkpoint* const> rows, const History& history, const LogMatch& match,
                      std::size_t log);

/// For a framework that set the run's history and each `logPosition` itself. Lists that log under `path`, and notes the
/// row of each score that came from it.
void listOwnLog(Run& run, const std::string& path);

} // namespace cairn
