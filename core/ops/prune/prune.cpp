#include "core/ops/prune/prune.h"

#include "core/base/clock.h"
#include "core/base/threads/parallel.h"
#include "core/ops/check/check.h"
#include "core/ops/prune/kept_versions.h"
#include "core/ops/prune/saved_together.h"
#include "core/storage/network.h"

#include <algorithm>
#include <set>

/// Turning a survey and rules into changes.
namespace cairn {

const std::string& PruneSurvey::damageOf(const Checkpoint& checkpoint, const Context& context) {
    static const std::string assumedSound;
    if (isDrafting_)
        return assumedSound;
    std::optional<std::string>& damage = known_.at(checkpoint.path).damage;
    if (!damage) {
        const Context own =
            context.reportingTo([&](Progress progress) { context.report(progress.done, checkpoint.bytes); });
        FullRead(context).add(checkpoint.path, checkpoint.bytes).announce();
        const NetworkCheck network(context);
        const Verdict verdict = checkCheckpoint(checkpoint, own);
        network.requireNoFailure();
        const auto isUnreadable = [](const Finding& finding) { return finding.kind == ProblemKind::Unreadable; };
        known_.at(checkpoint.path).isUnjudged = !verdict.whyUnchecked.empty() || verdict.hasOnlyChanged ||
                                                std::ranges::any_of(verdict.findings, isUnreadable);
        damage = verdict.isSound() ? "" : verdict.findings.front().describeWithin(checkpoint.path);
    }
    return *damage;
}

const Slimming& PruneSurvey::slimmingOf(const Checkpoint& checkpoint, const Context& context) {
    std::optional<Slimming>& slimming = known_.at(checkpoint.path).slimming;
    return slimming ? *slimming : slimming.emplace(planSlimming(checkpoint, *frameworks_, context));
}

void PruneSurvey::addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Context& context) {
    Known& known = known_.at(item.checkpoint->path);
    std::vector<Change> changes;
    changes.reserve(known.stamps.size());
    for (const Stamp& stamp : known.stamps)
        changes.push_back({stamp, {}});
    std::uint64_t newBytes = 0;
    if (slims) {
        const Slimming& slimming = slimmingOf(*item.checkpoint, context);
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

void PruneSurvey::keepRecordsTrue(RunPlan& run, Transaction& transaction, const Context& context) const {
    const auto isRemoved = [&](const Checkpoint& checkpoint) {
        return run.items[static_cast<std::size_t>(&checkpoint - run.run->checkpoints.data())].action == Action::Remove;
    };
    for (const Framework* framework : frameworks_->conventionsFor(run.run->layout)) {
        if (framework->recordFiles == nullptr || framework->recordWithout == nullptr)
            continue;
        for (const std::string& path : framework->recordFiles(*run.run, context)) {
            try {
                Stamp stamp(path, context);
                if (auto text = framework->recordWithout(path, *run.run, isRemoved, context))
                    transaction.changes.push_back(writingOf(std::move(*text), std::move(stamp)));
            } catch (const Error& error) {
                run.warnings.push_back(std::string(error.what()) + ", so it is left as it is.");
            }
        }
    }
}

RunPlan PruneSurvey::decide(const Run& run, const PruneRules& rules, const std::map<std::string, Reason>& partners,
                            const Context& context) {
    RunFacts facts{{}, [&](std::size_t index) { return damageOf(run.checkpoints[index], context); }, nowNs()};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        facts.protections.push_back(known_.at(checkpoint.path).protections);
        if (const auto partner = partners.find(checkpoint.path); partner != partners.end())
            facts.protections.back().push_back(partner->second);
    }
    RunPlan decided = retain(run, rules, facts);
    if (!rules.slims)
        return decided;
    // What `addChanges` will ask is found out ahead, many at once. A large checkpoint keeps the disk busy by itself.
    std::vector<const Checkpoint*> small;
    for (const PlanItem& item : decided.items) {
        if (item.action == Action::Remove && item.checkpoint->bytes < smallItemBytes)
            small.push_back(item.checkpoint);
    }
    parallelFor(small.size(), [&](std::size_t i, std::size_t) {
        if (!slimmingOf(*small[i], context).changes.empty())
            damageOf(*small[i], context.silent());
    });
    return decided;
}

void PruneSurvey::addRun(const Run& run, RunPlan decided, const PruneRules& rules, FreedBytes& freed, PrunePlan& plan,
                         const Context& context) {
    RunPlan& runPlan = plan.runs.emplace_back(std::move(decided));
    const std::string& monitor = runPlan.run->monitor;
    const auto hasScore = [&](const Checkpoint& row) { return row.score(monitor).has_value(); };
    if (rules.keepBest && run.modelCount() > 1 && std::ranges::none_of(runPlan.run->checkpoints, hasScore))
        runPlan.warnings.push_back("No checkpoint has " + (monitor.empty() ? "a score" : monitor) +
                                   ", so all are kept.");

    const std::size_t changesBefore = plan.transaction.changes.size();
    for (PlanItem& item : runPlan.items) {
        context.throwIfStopped();
        if (item.action != Action::Remove)
            continue;
        if (const Known& known = known_.at(item.checkpoint->path); known.isUnjudged)
            item = {item.checkpoint,
                    Action::Keep,
                    {{Why::Unreadable, "it could not be judged: " + known.damage.value_or("")}}};
        else
            addChanges(item, rules.slims, freed, plan, context);
    }
    if (plan.transaction.changes.size() == changesBefore)
        return;
    for (const PlanItem& item : runPlan.items) {
        if (std::ranges::any_of(item.reasons, fillsSlot, &Reason::why))
            std::ranges::copy(known_.at(item.checkpoint->path).stamps, std::back_inserter(plan.transaction.reliedOn));
    }
    keepRecordsTrue(runPlan, plan.transaction, context);
}

PrunePlan PruneSurvey::plan(const PruneRules& rules, const Context& context) {
    rules.requireValid();
    const RankOptions& asked = rules.ranking;
    if (!reading_ || reading_->patterns != asked.patterns || reading_->log != asked.log ||
        reading_->logOffset != asked.logOffset)
        take({.patterns = asked.patterns, .log = asked.log, .logOffset = asked.logOffset}, context);
    PrunePlan plan{{{}, warnings_, 0}, {root_, rules.slims ? "slim" : "prune", {}, {}}};
    FreedBytes freed;
    std::vector<RunPtr> ranked;
    const std::map<std::string, Reason> partners = findPartnersNextDoor(runs_, rules.ranking);
    isDrafting_ = rules.isDraft;
    const std::set<std::string_view> chosen(rules.onlyRuns.begin(), rules.onlyRuns.end());
    std::vector<RunPtr> runs;
    std::ranges::copy_if(runs_, std::back_inserter(runs),
                         [&](const RunPtr& run) { return chosen.empty() || chosen.contains(run->path); });
    std::vector<RunPlan> decided(runs.size());
    overlapWaits(runs.size(), [&](std::size_t i) { decided[i] = decide(*runs[i], rules, partners, context); });
    for (std::size_t i = 0; i < runs.size(); ++i) {
        addRun(*runs[i], std::move(decided[i]), rules, freed, plan, context);
        ranked.push_back(plan.runs.back().run);
    }
    requireOptionsFit(ranked, rules.ranking);
    discountKeptVersions(plan, context);
    plan.transaction.sparesPins = true;
    if (rules.isDraft)
        plan.transaction.changes.clear();
    return plan;
}

} // namespace cairn
