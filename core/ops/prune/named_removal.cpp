#include "core/base/clock.h"
#include "core/ops/prune/prune.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

/// Turning a survey and the checkpoints that the user names into changes.
namespace cairn {
namespace {

/// A file that ends early may be in the middle of a save on another machine.
constexpr std::int64_t slowestSaveNs = 600 * nanosecondsPerSecond;

void refuseUnlessFree(const Checkpoint& row, const Reason& reason) {
    if (reason.why == Why::Pinned)
        throw Error(ErrorCode::Denied, "it is " + reason.text, row.path, {Remedy::Unpin});
    if (reason.why != Why::LinkTarget && reason.why != Why::Named && reason.why != Why::Guess)
        throw Error(reason.why == Why::BeingWritten ? ErrorCode::Busy : ErrorCode::Denied, reason.text, row.path);
}

void warnOfWhatIsLeft(const RunPlan& plan, std::vector<std::string>& warnings) {
    const Run& run = *plan.run;
    const auto goes = [&](const Checkpoint* row) {
        return row != nullptr &&
               plan.items[static_cast<std::size_t>(row - run.checkpoints.data())].action == Action::Remove;
    };
    if (const Checkpoint* best = bestOf(run); goes(best))
        warnings.push_back(best->name + " is the best of its run.");
    const std::vector<const Checkpoint*> resumable = resumeCandidates(run);
    if (!resumable.empty() && goes(resumable.front()))
        warnings.push_back(resumable.front()->name + " is its run's newest with the state to resume from.");
    for (const Mention& mention : run.mentions) {
        if (goes(run.find(mention.path)))
            warnings.push_back(fmt::format("{} names {}.", mention.origin, fileName(mention.path)));
    }
}

} // namespace

void PruneSurvey::addNamed(PlanItem& item, FreedBytes& freed, PrunePlan& plan, const Context& context) {
    const Checkpoint& row = *item.checkpoint;
    Known& known = known_.at(row.path);
    if (row.holds != Holding::Model)
        throw Error(ErrorCode::Usage, "it is no checkpoint, since no model is known to be in it", row.path);
    // A link goes alone, whatever it leads to.
    if (linkTarget(row.path)) {
        std::erase_if(known.protections, [](const Reason& reason) { return reason.why != Why::Pinned; });
        known.stamps = {Stamp(row.path, context)};
    }
    for (const Reason& reason : known.protections) {
        refuseUnlessFree(row, reason);
        plan.warnings.push_back(fmt::format("{}: {}.", row.name, reason.text));
    }
    if (row.problem && row.linkTarget.empty() && std::abs(nowNs() - row.modifiedNs) < slowestSaveNs)
        throw Error(ErrorCode::Busy, "it is not whole, and may still be being written", row.path);
    if (known.stamps.empty())
        throw Error(ErrorCode::Denied, "it cannot be moved on its own", row.path);
    item.action = Action::Remove;
    addChanges(item, false, freed, plan, context);
}

PrunePlan PruneSurvey::planRemoving(const std::vector<std::string>& paths, const Context& context) {
    stampsDamaged_ = true;
    take({}, context);
    std::set<std::string> left(paths.begin(), paths.end());
    PrunePlan plan{{}, {.root = root_, .title = "rm", .sparesPins = true}};
    FreedBytes freed;
    for (const RunPtr& run : runs_) {
        RunPlan own{run};
        const std::size_t leftBefore = left.size();
        for (const Checkpoint& row : run->checkpoints) {
            PlanItem& item = own.items.emplace_back(PlanItem{&row});
            if (left.erase(row.path) > 0)
                addNamed(item, freed, plan, context);
        }
        if (left.size() == leftBefore)
            continue;
        warnOfWhatIsLeft(own, plan.warnings);
        keepRecordsTrue(own, plan.transaction, context);
        plan.runs.push_back(std::move(own));
    }
    if (!left.empty())
        throw Error(ErrorCode::Usage, "it is no checkpoint of its run", *left.begin());
    return plan;
}

} // namespace cairn
