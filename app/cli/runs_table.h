/// The leaderboard as text for people.
#pragma once

#include "app/cli/commands.h"

namespace cairn::cli {

/// The best, a table for each set of runs that can be compared, and then what went wrong. The board needs a row.
void printLeaderboard(const Leaderboard& board, const Options& options);

} // namespace cairn::cli
