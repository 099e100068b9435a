#include "core/ops/prune/remote_space.h"

#include "core/base/display.h"
#include "core/storage/rclone/calls.h"

#include <fmt/format.h>

namespace cairn {

void discountKeptVersions(PrunePlan& plan) {
    const std::string& root = plan.transaction.root;
    if (plan.transaction.changes.empty() || !isRemote(root))
        return;
    const rclone::Versioning versioning = rclone::versioningOf(RemoteAddress(root));
    if (versioning == rclone::Versioning::Unknown)
        plan.warnings.emplace_back("The store does not say whether it keeps deleted objects. If it has versioning or "
                                   "soft delete, no space is free until those expire.");
    if (versioning != rclone::Versioning::KeepsVersions)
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
