/// Home-made code often saves several models at once: a generator and a discriminator, or a file for each rank. Where
/// one of them stays, so must the others.
#pragma once

#include "core/ops/prune/prune_plan.h"

#include <span>

namespace cairn {

/// Adds a reason to each item that was saved with one that a rule, a record or a link keeps.
void keepSavedTogether(std::span<PlanItem> items);

/// The same for folders side by side: `encoder/` and `decoder/`, of which only one has scores, or `rank0/` and
/// `rank1/`. Gives a reason for each checkpoint whose partner is the best or the newest, by its path.
std::map<std::string, Reason> findPartnersNextDoor(std::span<const RunPtr> runs, const RankOptions& ranking);

} // namespace cairn
