#include "core/ops/prune/prune.h"

#include "core/base/clock.h"
#include "core/base/read_context.h"
#include "core/ops/check/check.h"
#include "core/ops/prune/remote_space.h"
#include "core/ops/prune/saved_together.h"
#include "core/ops/repair/best_k_file.h"
#include "core/runs/ranking/best_k.h"
#include "core/storage/rclone/address.h"
#include "core/storage/rclone/failures.h"

#include <algorithm>

/// Turning a survey and rules into changes.
namespace cairn {

const std::string& PruneSurvey::damageOf(const Checkpoint& checkpoint, const Context& context) {
    std::optional<std::string>& damage = known_.at(checkpoint.path).damage;
    if (!damage) {
        const Context own{context.stop, [&](Progress progress) { context.report(progress.done, checkpoint.bytes); }};
        FullRead().add(checkpoint.path, checkpoint.bytes).announce();
        const NetworkWitness witness;
        const Verdict verdict = checkCheckpoint(checkpoint, own);
        if (isRemote(root_))
            witness.requireNoFailure();
        const auto isUnreadable = [](const Finding& finding) { return finding.kind == ProblemKind::Unreadable; };
        known_.at(checkpoint.path).isUnjudged =
            !verdict.whyUnchecked.empty() || std::ranges::any_of(verdict.findings, isUnreadable);
        damage = verdict.isSound() ? "" : verdict.findings.front().describeWithin(checkpoint.path);
    }
    return *damage;
}

void PruneSurvey::addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Context& context) {
    Known& known = known_.at(item.checkpoint->path);
    std::vector<Change> changes;
    for (const Stamp& stamp : known.stamps)
        changes.push_back({stamp, {}});
    std::uint64_t newBytes = 0;
    if (slims) {
        const Slimming& slimming =
            known.slimming ? *known.slimming : known.slimming.emplace(planSlimming(*item.checkpoint));
        const std::string refusal = slimming.changes.empty() ? slimming.refusal : damageOf(*item.checkpoint, context);
        item.action = refusal.empty() ? Action::Slim : Action::Keep;
        if (!refusal.empty()) {
            item.reasons = {{Why::CannotSlim, "not slimmed: " + refusal}};
            return;
        }
        changes = slimming.changes;
        newBytes = slimming.newBytes;
    }
    for (Change& change : changes) {
        item.bytesFreed += freed.add(change.target);
        plan.transaction.changes.push_back(std::move(change));
    }
    item.bytesFreed -= std::min(item.bytesFreed, newBytes);
    plan.bytesFreed += item.bytesFreed;
}

void PruneSurvey::keepRecordsTrue(RunPlan& run, Transaction& transaction) const {
    const RecordedNames names(*run.run);
    const auto isRemoved = [&](const Checkpoint* checkpoint) {
        return checkpoint != nullptr &&
               run.items[static_cast<std::size_t>(checkpoint - run.run->checkpoints.data())].action == Action::Remove;
    };
    for (const std::string& path : bestKFilesOf(*run.run)) {
        try {
            Stamp stamp(path);
            BestKScores scores = readBestKFile(path);
            if (std::erase_if(scores, [&](const auto& entry) { return isRemoved(names.resolve(entry.first)); }) > 0)
                transaction.changes.push_back(writeBestKFile(std::move(stamp), scores));
        } catch (const Error& error) {
            run.warnings.push_back(std::string(error.what()) + ", so it is left as it is.");
        }
    }
}

PrunePlan PruneSurvey::plan(const PruneRules& rules, const Context& context) {
    rules.requireValid();
    if (patterns_ != rules.ranking.patterns)
        take(rules.ranking.patterns, context);
    PrunePlan plan{{{}, warnings_, 0}, {root_, rules.slims ? "slim" : "prune", {}, {}}};
    FreedBytes freed;
    std::vector<RunPtr> ranked;
    const std::map<std::string, Reason> partners = findPartnersNextDoor(runs_, rules.ranking);
    for (const RunPtr& run : runs_) {
        RunFacts facts{{}, [&](std::size_t index) { return damageOf(run->checkpoints[index], context); }, nowNs()};
        for (const Checkpoint& checkpoint : run->checkpoints)
            facts.protections.push_back(known_.at(checkpoint.path).protections);
        for (std::size_t i = 0; i < run->checkpoints.size(); ++i) {
            if (const auto found = partners.find(run->checkpoints[i].path); found != partners.end())
                facts.protections[i].push_back(found->second);
        }
        RunPlan& runPlan = plan.runs.emplace_back(retain(*run, rules, facts));
        ranked.push_back(runPlan.run);
        if (rules.keepBest && run->modelCount() > 1 &&
            std::ranges::none_of(runPlan.run->checkpoints,
                                 [&](const Checkpoint& c) { return c.score(runPlan.run->monitor).has_value(); }))
            runPlan.warnings.push_back("No checkpoint has " +
                                       (runPlan.run->monitor.empty() ? "a score" : runPlan.run->monitor) +
                                       ", so all are kept.");
        const std::size_t changesBefore = plan.transaction.changes.size();
        for (PlanItem& item : runPlan.items) {
            context.throwIfStopped();
            if (const Known& known = known_.at(item.checkpoint->path);
                item.action == Action::Remove && known.isUnjudged)
                item = {item.checkpoint,
                        Action::Keep,
                        {{Why::Unreadable, "it could not be read: " + known.damage.value_or("")}}};
            if (item.action == Action::Remove)
                addChanges(item, rules.slims, freed, plan, context);
        }
        if (plan.transaction.changes.size() == changesBefore)
            continue;
        for (const PlanItem& item : runPlan.items) {
            if (std::ranges::any_of(item.reasons, fillsSlot, &Reason::why))
                std::ranges::copy(known_.at(item.checkpoint->path).stamps,
                                  std::back_inserter(plan.transaction.reliedOn));
        }
        keepRecordsTrue(runPlan, plan.transaction);
    }
    requireOptionsFit(ranked, rules.ranking);
    discountKeptVersions(plan);
    return plan;
}

} // namespace cairn
