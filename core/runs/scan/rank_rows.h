/// Making one row of the files that the ranks of one save left side by side.
#pragma once

#include "core/runs/frameworks.h"

namespace cairn {

/// One unread row for each set of files whose names differ only in a rank. The other rows stay as they are.
std::vector<Checkpoint> groupedByRank(std::span<const Checkpoint> rows);
/// Replaces the rows that have only a rank's share of a model, and the optimizers that were saved with them.
void joinRankRows(Run& run, std::map<std::string, std::string>& wanted, const Frameworks& frameworks,
                  const Context& context);

} // namespace cairn
