#include "core/ops/prune/kept_versions.h"

#include "core/base/display.h"

#include <fmt/format.h>

namespace cairn {

void discountKeptVersions(PrunePlan& plan, const Context& context) {
    const std::string& root = plan.transaction.root;
    if (plan.transaction.changes.empty())
        return;
    const Versioning versioning = fileSystemOf(root, context).versioning(root, context);
    if (versioning == Versioning::Unknown)
        plan.warnings.emplace_back("The store does not say whether it keeps deleted objects. If it has versioning or "
                                   "soft delete, no space is free until those expire.");
    if (versioning != Versioning::KeepsVersions)
        return;
    plan.warnings.push_back(fmt::format(
        "The bucket has versioning, so the {} stay in it as old versions until a lifecycle rule expires them.",
        formatBytes(plan.bytesFreed)));
    plan.bytesFreed = 0;
    for (RunPlan& run : plan.runs) {
        for (PlanItem& item : run.items)
            item.bytesFreed = 0;
    }
}

} // namespace cairn
