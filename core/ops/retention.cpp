#include "core/ops/retention.h"

#include "core/io/display.h"
#include "core/io/file_system.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/ops/check.h"
#include "core/ops/series.h"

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

/// A name without a number was chosen by a person, or is one that a program looks for.
bool hasFixedName(const Checkpoint& checkpoint) {
    return std::ranges::none_of(checkpoint.isFolder ? checkpoint.name : fileStem(checkpoint.name), isDigit);
}

class Retention {
public:
    Retention(const Run& run, const PruneRules& rules, const RunFacts& facts, bool reads)
        : own_(run), rules_(rules), facts_(facts), reads_(reads), damage_(run.checkpoints.size()) {
        auto ranked = std::make_shared<Run>(run);
        settleRanking(*ranked, rules.ranking);
        plan_.run = ranked;
        for (std::size_t i = 0; i < ranked->checkpoints.size(); ++i) {
            plan_.items.push_back({&ranked->checkpoints[i], Action::Keep, facts.protections[i]});
            places_.push_back(placeOf(ranked->checkpoints[i], run.layout));
        }
        for (auto row = ranked->checkpoints.rbegin(); row != ranked->checkpoints.rend(); ++row) {
            if (row->status() == Status::Ok)
                newestFirst_.push_back(&*row);
        }
    }

    RunPlan decide() {
        protectBest();
        protectNewest();
        for (const auto& [series, rows] :
             bySeries(rules_.keepBest ? rankedBy(run(), run().monitor, run().mode) : Rows()))
            keepBest(rows, rules_.keepBest.value_or(0));
        keepLast();
        for (const Checkpoint& checkpoint : run().checkpoints)
            judgeAlone(checkpoint);
        keepCompanions();
        for (PlanItem& item : plan_.items)
            conclude(item);
        warnOfDirection();
        for (const auto& [series, rows] : bySeries(newestFirst_))
            warnOfOrder(rows);
        return std::move(plan_);
    }

private:
    const Run& run() const { return *plan_.run; }
    std::size_t indexOf(const Checkpoint& row) const {
        return static_cast<std::size_t>(&row - run().checkpoints.data());
    }

    /// Each in the order that it is given in.
    std::map<std::string, Rows> bySeries(const Rows& rows) const {
        std::map<std::string, Rows> series;
        for (const Checkpoint* row : rows)
            series[places_[indexOf(*row)].series].push_back(row);
        return series;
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
            const Rows ranked = rankedBy(run(), metric, mode);
            const Checkpoint* overall = firstSound(ranked);
            for (const auto& [series, rows] : bySeries(ranked)) {
                if (const Checkpoint* best = firstSound(rows))
                    keep(*best, Why::Best,
                         fmt::format("the best{}: {} {}", best == overall ? "" : " with such a name",
                                     mode == Mode::Max ? "highest" : "lowest", metric));
            }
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
        std::map<std::string, Rows> series = bySeries(newestFirst_);
        const Checkpoint* latest = latestOf(run());
        for (auto& [pattern, rows] : series) {
            std::stable_partition(rows.begin(), rows.end(), [&](const Checkpoint* row) { return row == latest; });
            if (const Checkpoint* newest = firstSound(rows); newest != nullptr && newest != resume)
                keep(*newest, Why::Newest,
                     series.size() == 1 ? "the newest that is sound" : "the newest with such a name");
        }
    }

    void keepBest(const Rows& rows, std::size_t count) {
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
            Tally& tally = series[places_[indexOf(*row)].series];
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
            keep(row, Why::Named, "its name has no number, so someone may look for it by that name");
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
        struct Anchor {
            const Checkpoint* row = nullptr;
            Why why = Why::Unwanted;
        };
        // A bare state dict stores no counter, so the number in its name has to do.
        std::map<std::optional<std::int64_t>, Anchor> byNumber;
        std::map<decltype(momentOf({})), Anchor> byMoment;
        const auto anchorsOf = [&](const Checkpoint& row) {
            const auto number = run().layout == "plain" ? places_[indexOf(row)].number : std::nullopt;
            return std::array{number ? &byNumber[number] : nullptr,
                              hasCounters(row) ? &byMoment[momentOf(row)] : nullptr};
        };
        for (const PlanItem& item : plan_.items) {
            for (const Reason& reason : hasFixedName(*item.checkpoint) ? std::vector<Reason>() : item.reasons) {
                for (Anchor* anchor : anchorsOf(*item.checkpoint)) {
                    if (anchor != nullptr && fillsSlot(reason.why) && anchor->why < reason.why)
                        *anchor = {item.checkpoint, reason.why};
                }
            }
        }
        for (const PlanItem& item : plan_.items) {
            for (const Anchor* anchor : anchorsOf(*item.checkpoint)) {
                if (anchor != nullptr && anchor->row != nullptr && !item.isProtected() &&
                    places_[indexOf(*anchor->row)].series != places_[indexOf(*item.checkpoint)].series &&
                    (item.reasons.empty() || anchor->why != Why::Rule))
                    keep(*item.checkpoint, anchor->why, "saved together with " + anchor->row->name);
            }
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
        if (rules_.keepBest && !run().mode && !run().monitor.empty())
            plan_.warnings.push_back("Whether a higher " + run().monitor +
                                     " is better is unknown; say so with --mode.");
        const auto usual = modeFromName(run().monitor);
        if (usual && run().mode && usual != run().mode)
            plan_.warnings.push_back(fmt::format("{} is ranked by mode {}, though its name suggests {}.", run().monitor,
                                                 nameOf(run().mode.value_or(*usual)), nameOf(*usual)));
    }

    void warnOfOrder(const Rows& newestFirst) {
        // Copying a run shuffles times by a little.
        constexpr std::int64_t tolerance = 2 * nanosecondsPerSecond;
        const Checkpoint* earliest = nullptr;
        for (const Checkpoint* row : newestFirst) {
            if (!hasCounters(*row) || hasFixedName(*row) || isRollingName(row->name))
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
    std::vector<SeriesPlace> places_;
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
