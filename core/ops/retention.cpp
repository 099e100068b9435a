#include "core/ops/retention.h"

#include "core/io/display.h"
#include "core/io/file_system.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/ops/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

bool hasCounters(const Checkpoint& checkpoint) {
    return checkpoint.epoch || checkpoint.step;
}

/// Equal for files that were saved together.
auto momentOf(const Checkpoint& checkpoint) {
    return std::tuple(checkpoint.generation, checkpoint.epoch, checkpoint.step);
}

/// Files with no counters form a series only where their names differ in nothing but digits.
std::string seriesOf(const Checkpoint& checkpoint) {
    std::string pattern;
    for (const char character : hasCounters(checkpoint) ? "" : checkpoint.name) {
        if (!isDigit(character) || !pattern.ends_with('#'))
            pattern += isDigit(character) ? '#' : character;
    }
    return pattern;
}

bool hasFixedName(const Checkpoint& checkpoint) {
    return isRollingName(checkpoint.name) && std::ranges::none_of(fileStem(checkpoint.name), isDigit);
}

class Retention {
public:
    Retention(const Run& run, const PruneRules& rules, const RunFacts& facts, bool reads)
        : own_(run), rules_(rules), facts_(facts), reads_(reads), damage_(run.checkpoints.size()) {
        auto ranked = std::make_shared<Run>(run);
        settleRanking(*ranked, rules.ranking);
        plan_.run = ranked;
        for (std::size_t i = 0; i < ranked->checkpoints.size(); ++i)
            plan_.items.push_back({&ranked->checkpoints[i], Action::Keep, facts.protections[i]});
        for (auto row = ranked->checkpoints.rbegin(); row != ranked->checkpoints.rend(); ++row) {
            if (row->status() == Status::Ok)
                newestFirst_.push_back(&*row);
        }
    }

    RunPlan decide() {
        protectBest();
        protectNewest();
        if (rules_.keepBest)
            keepBest(*rules_.keepBest);
        keepLast();
        for (const Checkpoint& checkpoint : run().checkpoints)
            judgeAlone(checkpoint);
        keepCompanions();
        for (PlanItem& item : plan_.items)
            conclude(item);
        warnOfDirection();
        warnOfOrder();
        return std::move(plan_);
    }

private:
    const Run& run() const { return *plan_.run; }
    std::size_t indexOf(const Checkpoint& row) const {
        return static_cast<std::size_t>(&row - run().checkpoints.data());
    }

    void keep(const Checkpoint& row, Why why, std::string text) {
        auto& reasons = plan_.items[indexOf(row)].reasons;
        if (std::ranges::find(reasons, text, &Reason::text) == reasons.end())
            reasons.push_back({why, std::move(text)});
    }

    bool isSound(const Checkpoint& row) {
        std::optional<std::string>& damage = damage_[indexOf(row)];
        if (!damage)
            damage = reads_ ? facts_.damageOf(indexOf(row)) : "";
        hasSound_ = hasSound_ || damage->empty();
        return damage->empty();
    }

    const Checkpoint* firstSound(const Rows& rows) {
        const auto found = std::ranges::find_if(rows, [this](const Checkpoint* row) { return isSound(*row); });
        return found == rows.end() ? nullptr : *found;
    }

    /// By the metric that was asked for, by the run's own, and by each that its record tracks.
    void protectBest() {
        std::set<std::pair<std::string, std::optional<Mode>>> rankings{{run().monitor, run().mode},
                                                                       {own_.monitor, own_.mode}};
        for (const BestKEntry& entry : own_.bestK) {
            if (entry.monitor != own_.monitor)
                rankings.emplace(entry.monitor, modeFromName(entry.monitor));
        }
        for (const auto& [metric, mode] : rankings) {
            if (const Checkpoint* best = firstSound(rankedBy(run(), metric, mode)))
                keep(*best, Why::Best,
                     fmt::format("the best: {} {}", mode == Mode::Max ? "highest" : "lowest", metric));
        }
        const Checkpoint* best = bestOf(own_);
        for (const Checkpoint* row : newestFirst_) {
            if (best != nullptr && row->path != best->path && isCopyOf(*row, *best) &&
                contains(lowercase(row->name), "best"))
                keep(*row, Why::Best, "the trainer's own copy of the best");
        }
        for (const BestKEntry& entry : own_.bestK) {
            if (const Checkpoint* named = entry.origin == "trainer_state.json" ? run().find(entry.path) : nullptr;
                named != nullptr && !plan_.items[indexOf(*named)].isProtected())
                keep(*named, Why::Best, "the best that trainer_state.json names");
        }
    }

    void protectNewest() {
        const Checkpoint* resume = firstSound(resumeCandidates(run()));
        if (resume != nullptr)
            keep(*resume, Why::Newest, "the newest that is sound and resumable");
        std::map<std::string, Rows> series;
        for (const Checkpoint* row : newestFirst_)
            series[seriesOf(*row)].push_back(row);
        const Checkpoint* latest = latestOf(run());
        for (auto& [pattern, rows] : series) {
            std::stable_partition(rows.begin(), rows.end(), [&](const Checkpoint* row) { return row == latest; });
            if (const Checkpoint* newest = firstSound(rows); newest != nullptr && newest != resume)
                keep(*newest, Why::Newest,
                     pattern.empty() ? "the newest that is sound"
                                     : "the newest with such a name, and it has no epoch or step");
        }
    }

    void keepBest(std::size_t count) {
        if (!run().mode && !run().monitor.empty())
            plan_.warnings.push_back("Whether a higher " + run().monitor +
                                     " is better is unknown; say so with --mode.");
        const Rows rows = rankedBy(run(), run().monitor, run().mode);
        const auto scoreOf = [this](const Checkpoint* row) { return row->metrics.at(run().monitor); };
        Rows kept;
        for (const Checkpoint* row : rows) {
            // `last.ckpt` is often a copy of another, and must not push a different one out.
            if (!kept.empty() && isCopyOf(*row, *kept.back()))
                continue;
            if (kept.size() == count) {
                if (count > 0 &&
                    (scoreOf(row).source == MetricSource::Filename ||
                     scoreOf(kept.back()).source == MetricSource::Filename) &&
                    scoreOf(row).value == scoreOf(kept.back()).value)
                    plan_.warnings.push_back(
                        fmt::format("{} and {} tie at the cut, but their scores are rounded ones from file names.",
                                    kept.back()->name, row->name));
                return;
            }
            if (isSound(*row)) {
                kept.push_back(row);
                keep(*row, Why::Rule, fmt::format("number {} of the best {} by {}", kept.size(), count, run().monitor));
            }
        }
    }

    void keepLast() {
        struct Tally {
            std::size_t saves = 0;
            const Checkpoint* oldest = nullptr;
        };
        std::map<std::string, Tally> series;
        for (const Checkpoint* row : rules_.keepLast ? newestFirst_ : Rows()) {
            Tally& tally = series[seriesOf(*row)];
            const bool isSameSave =
                tally.oldest != nullptr && hasCounters(*row) && momentOf(*row) == momentOf(*tally.oldest);
            if ((!isSameSave && tally.saves == rules_.keepLast) || !isSound(*row))
                continue;
            tally = {tally.saves + (isSameSave ? 0 : 1), row};
            keep(*row, Why::Rule, fmt::format("among the last {}", rules_.keepLast.value_or(0)));
        }
    }

    void judgeAlone(const Checkpoint& row) {
        if (row.status() == Status::Link)
            return keep(row, Why::Link, "a link, which takes no space");
        if (row.status() != Status::Ok)
            return keep(row, Why::Unreadable, fmt::format("{}: {}", nameOf(row.status()), row.explanation()));
        if (hasFixedName(row))
            keep(row, Why::Named, "programs look for it by this name");
        if (rules_.keepBest && (!run().mode || !row.score(run().monitor)))
            keep(row, Why::Unranked,
                 run().monitor.empty() ? "it has no score" : "it has no score that ranks by " + run().monitor);
        if (rules_.keepEvery && !row.step)
            keep(row, Why::Unranked, "its step is unknown");
        if (rules_.keepEvery && row.step && *row.step % *rules_.keepEvery == 0 && isSound(row))
            keep(row, Why::Rule, fmt::format("step {} is a multiple of {}", *row.step, *rules_.keepEvery));
        if (rules_.keepWithin && facts_.nowNs - row.modifiedNs < std::chrono::nanoseconds(*rules_.keepWithin).count() &&
            isSound(row))
            keep(row, Why::Rule, "written recently enough");
    }

    /// Home-made code often saves several files at once: a generator and a discriminator, or one for each rank.
    void keepCompanions() {
        if (!isOneOf(run().layout, {"plain", "mindspore"}))
            return;
        std::map<decltype(momentOf({})), std::pair<const Checkpoint*, Why>> anchors;
        for (const PlanItem& item : plan_.items) {
            for (const Reason& reason : hasCounters(*item.checkpoint) && !hasFixedName(*item.checkpoint)
                                            ? item.reasons
                                            : std::vector<Reason>()) {
                if (reason.why != Why::Rule && reason.why != Why::Best && reason.why != Why::Newest)
                    continue;
                auto& anchor = anchors[momentOf(*item.checkpoint)];
                anchor = anchor.second < reason.why ? std::pair(item.checkpoint, reason.why) : anchor;
            }
        }
        for (const PlanItem& item : plan_.items) {
            if (const auto found = anchors.find(momentOf(*item.checkpoint));
                found != anchors.end() && !item.isProtected() && found->second.first != item.checkpoint &&
                (item.reasons.empty() || found->second.second != Why::Rule))
                keep(*item.checkpoint, found->second.second, "saved together with " + found->second.first->name);
        }
    }

    void conclude(PlanItem& item) {
        const Checkpoint& row = *item.checkpoint;
        if (!item.reasons.empty() && row.status() == Status::Ok)
            isSound(row);
        const std::string damage = damage_[indexOf(row)].value_or("");
        const auto choice = rules_.choices.find(row.path);
        const bool isUnticked = choice != rules_.choices.end() && !choice->second;
        const bool mayGoDamaged = hasSound_ && (rules_.removesDamaged || isUnticked);
        if (choice != rules_.choices.end() && choice->second)
            keep(row, Why::Choice, "ticked");
        if (!damage.empty() && !mayGoDamaged)
            keep(row, hasSound_ ? Why::Damaged : Why::Unreadable, "damaged, so it fills no slot: " + damage);
        if (item.isProtected() || (!item.reasons.empty() && !isUnticked))
            return;
        item.action = Action::Remove;
        item.reasons = {isUnticked       ? Reason{Why::Choice, "unticked"}
                        : damage.empty() ? Reason{Why::Unwanted, "no rule keeps it"}
                                         : Reason{Why::Damaged, "damaged: " + damage}};
    }

    void warnOfDirection() {
        const auto usual = modeFromName(run().monitor);
        if (usual && run().mode && usual != run().mode)
            plan_.warnings.push_back(fmt::format("{} is ranked by mode {}, though its name suggests {}.", run().monitor,
                                                 nameOf(run().mode.value_or(*usual)), nameOf(*usual)));
    }

    void warnOfOrder() {
        // Copying a run shuffles times by a little.
        constexpr std::int64_t tolerance = 2 * nanosecondsPerSecond;
        const Checkpoint* earliest = nullptr;
        for (const Checkpoint* row : newestFirst_) {
            if (!hasCounters(*row) || isRollingName(row->name))
                continue;
            if (earliest != nullptr && row->modifiedNs > earliest->modifiedNs + tolerance &&
                momentOf(*row) != momentOf(*earliest))
                return plan_.warnings.push_back(fmt::format(
                    "Time and step order disagree: {} was written after {}, which is further trained. Steps decide.",
                    row->name, earliest->name));
            earliest = earliest == nullptr || row->modifiedNs < earliest->modifiedNs ? row : earliest;
        }
    }

    const Run& own_;
    const PruneRules& rules_;
    const RunFacts& facts_;
    bool reads_;
    RunPlan plan_;
    Rows newestFirst_; ///< Those whose structure is whole.
    std::vector<std::optional<std::string>> damage_;
    bool hasSound_ = false;
};

} // namespace

RunPlan retain(const Run& run, const PruneRules& rules, const RunFacts& facts) {
    // Damage only ever keeps more, so a run that loses nothing while all is assumed sound needs no reading.
    RunPlan hopeful = Retention(run, rules, facts, false).decide();
    if (!rules.removesDamaged && std::ranges::count(hopeful.items, Action::Remove, &PlanItem::action) == 0)
        return hopeful;
    return Retention(run, rules, facts, true).decide();
}

} // namespace cairn
