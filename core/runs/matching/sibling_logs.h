/// How the logs that were found for one run stand to each other.
#pragma once

#include "core/runs/matching/found_log.h"

namespace cairn {

/// Puts the split into the metrics' names where only a file's or folder's name gives it, as in "val/events…". Then
/// joins the logs that a resumed job wrote one after another.
void reconcileSiblings(std::vector<FoundLog>& logs);
/// Whether both have a score of one name with different values, so that at most one is of a given training.
bool areRivals(const History& first, const History& second);

} // namespace cairn
