/// Planning the repair of a run's links and records.
#pragma once

#include "core/base/context.h"
#include "core/ops/journal/transaction.h"
#include "core/runs/ranking/ranking.h"

namespace cairn {

struct Repair {
    std::string path;
    std::string description;
};

struct RepairPlan {
    std::vector<Repair> repairs; ///< One for each change of the transaction.
    std::vector<std::string> warnings;
    Transaction transaction;
};

/// Makes links and the frameworks' records true again after a move or a
/// deletion. Writes nothing itself.
RepairPlan planRepair(const std::string& folder, const Context& context, const RankOptions& options = {});

} // namespace cairn
