#include "core/ops/prune/retention.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/prune/plan_warnings.h"
#include "core/ops/prune/possible_bests.h"
#include "core/ops/prune/saved_together.h"
#include "core/runs/summary.h"
#include "core/storage/file_system.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

/// A log's value is taken to be rounded where it has at most four decimals.
bool mayBeRounded(const Metric& metric) {
    const double scaled = metric.value * 1e4;
    const bool isShort = std::abs(scaled - std::round(scaled)) < 1e-7;
    return metric.source == MetricSource::Filename || (metric.source == MetricSource::Log && isShort);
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
            if (row->isWholeModel() && !row->seriesDoubt)
                newestFirst_.push_back(&*row);
        }
        rankingDoubt_ = doubtOfRanking(*ranked);
    }

    RunPlan decide() {
        protectBest();
        keepPossibleBests();
        protectNewest();
        protectMentioned();
        if (rules_.keepBest && !rankingDoubt_) {
            for (const auto& [series, rows] : bySeries(rankedBy(run(), run().monitor, run().mode)))
                keepBest(rows, *rules_.keepBest);
        }
        if (rules_.keepLast) {
            for (const auto& [series, rows] : bySeries(newestFirst_))
                keepLast(rows, *rules_.keepLast);
        }
        for (const Checkpoint& checkpoint : run().checkpoints)
            judgeAlone(checkpoint);
        keepSavedTogether(plan_.items);
        for (PlanItem& item : plan_.items)
            conclude(item);
        plan_.warnings = findOddities(run());
        return std::move(plan_);
    }

private:
    const Run& run() const { return *plan_.run; }
    std::size_t indexOf(const Checkpoint& row) const {
        return static_cast<std::size_t>(&row - run().checkpoints.data());
    }

    /// Each in the order that it is given in. A checkpoint whose series is in doubt is in none.
    static std::map<std::size_t, Rows> bySeries(const Rows& rows) {
        std::map<std::size_t, Rows> series;
        for (const Checkpoint* row : rows) {
            if (!row->seriesDoubt)
                series[row->series].push_back(row);
        }
        return series;
    }

    void keepInDoubt(const Checkpoint& row, const Doubt& doubt) {
        plan_.items[indexOf(row)].reasons.push_back({Why::Guess, doubt.cause, doubt});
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

    /// The metric that was asked for, the run's own, and each that its record tracks. One whose direction is unknown
    /// counts in both.
    std::set<std::pair<std::string, Mode>> rankings() const {
        std::set<std::pair<std::string, Mode>> all;
        const auto add = [&](const std::string& metric, std::optional<Mode> mode) {
            for (const Mode either : {Mode::Min, Mode::Max}) {
                if (mode.value_or(either) == either)
                    all.emplace(metric, either);
            }
        };
        add(run().monitor, run().mode);
        if (own_.monitor != run().monitor || own_.modeBasis() != Basis::Guessed)
            add(own_.monitor, own_.mode);
        // Any of several metrics may be the one that matters.
        if (own_.monitorBasis == Basis::Guessed && !run().isMonitorChosen) {
            for (const std::string& metric : own_.metricNames()) {
                if (modeFromName(metric) && splitOf(metric) != Split::Training)
                    add(metric, modeFromName(metric));
            }
        }
        for (const BestKEntry& entry : own_.bestK) {
            if (entry.monitor != own_.monitor && entry.monitor != run().monitor)
                add(entry.monitor, directionOf(own_, entry.monitor));
        }
        return all;
    }

    void protectBest() {
        for (const auto& [metric, mode] : rankings()) {
            const Rows ranked = rankedBy(run(), metric, mode);
            const Checkpoint* overall = firstSound(ranked);
            const std::string extreme = fmt::format("{} {}", mode == Mode::Max ? "highest" : "lowest", metric);
            const bool isInDoubt = metric == run().monitor && rankingDoubt_;
            if (overall != nullptr)
                keep(*overall, Why::Best, isInDoubt ? "the " + extreme : "the best: " + extreme);
            for (const auto& [series, rows] : bySeries(ranked)) {
                if (const Checkpoint* best = firstSound(rows); best != nullptr && best != overall)
                    keep(*best, Why::Best, "the " + extreme + " of its model");
            }
        }
        const Best own = findBest(own_);
        if (own.checkpoint == nullptr)
            return;
        for (const Checkpoint* row : newestFirst_) {
            if (row->path == own.checkpoint->path && own.isByName)
                keep(*row, Why::Best, "the best, by its name");
            else if (row->path != own.checkpoint->path && isNamedBest(row->name) && isCopyOf(*row, *own.checkpoint))
                keep(*row, Why::Best, "the trainer's own copy of the best");
        }
    }

    void keepPossibleBests() {
        // That rule keeps all that it cannot rank.
        if (rules_.keepBest)
            return;
        for (const Checkpoint* row : findPossibleBests(run()))
            keep(*row, Why::Guess, "it may be the best, by a log that is not matched to the checkpoints");
    }

    void protectNewest() {
        const Rows resumable = resumeCandidates(run());
        const Checkpoint* resume = doubtOfLatest(run(), resumable) ? nullptr : firstSound(resumable);
        if (resume != nullptr)
            keep(*resume, Why::Newest, "the newest that is sound and resumable");
        const Checkpoint* latest = latestOf(run());
        for (auto& [series, rows] : bySeries(newestFirst_)) {
            // A pointer can make an earlier one the latest, and then the furthest trained stays too.
            if (latest != nullptr && isCopyOf(*latest, *rows.front()))
                std::stable_partition(rows.begin(), rows.end(), [&](const Checkpoint* row) { return row == latest; });
            const Checkpoint* newest = firstSound(rows);
            // A fixed name is reason enough.
            if (newest != nullptr && newest != resume && (newest == latest || !isFixedName(newest->name)))
                keep(*newest, Why::Newest, describeNewest(*newest, rows, latest));
            std::erase_if(rows, [](const Checkpoint* row) { return !row->resumable; });
            const Checkpoint* ownResume = firstSound(rows);
            const bool isCovered =
                ownResume == nullptr || ownResume == newest || (resume != nullptr && isCopyOf(*ownResume, *resume));
            if (!isCovered)
                keep(*ownResume, Why::Newest, "the newest of its model that is sound and resumable");
        }
    }

    static std::string describeNewest(const Checkpoint& newest, const Rows& series, const Checkpoint* latest) {
        if (series.size() == 1 && &newest != latest)
            return "the only save of its model under such a name";
        if (newest.basis == Basis::Guessed)
            return "likely the newest of its model";
        return &newest == latest ? "the newest that is sound" : "the newest of its model that is sound";
    }

    void protectMentioned() {
        for (const Mention& mention : run().mentions) {
            const Checkpoint* row = run().find(mention.path);
            if (row == nullptr)
                continue;
            const std::string_view as = mention.role == MentionRole::Best ? " as the best" : "";
            keep(*row, Why::Named, fmt::format("{} names it{}", mention.origin, as));
        }
    }

    /// Two scores from file names or from a log can differ in the digits that were cut off.
    bool mayTie(const Checkpoint& a, const Checkpoint& b) const {
        const Metric& left = a.metrics.at(run().monitor);
        const Metric& right = b.metrics.at(run().monitor);
        return left.value == right.value && (mayBeRounded(left) || mayBeRounded(right));
    }

    void keepBest(const Rows& bestFirst, std::size_t count) {
        Rows kept;
        for (const Checkpoint* row : bestFirst) {
            if (doubtOfScore(run(), *row))
                continue;
            if (!kept.empty() && isCopyOf(*row, *kept.back())) {
                if (isSound(*row))
                    keep(*row, Why::Rule, "a copy of " + kept.back()->name + ", so it fills no slot");
            } else if (kept.size() < count && isSound(*row)) {
                kept.push_back(row);
                keep(*row, Why::Rule, fmt::format("number {} of the best {} by {}", kept.size(), count, run().monitor));
            } else if (kept.size() == count && count > 0 && mayTie(*row, *kept.back())) {
                keep(*row, Why::Guess, "its rounded score ties with that of " + kept.back()->name);
            }
        }
    }

    void keepLast(const Rows& newestFirst, std::size_t count) {
        std::size_t saves = 0;
        const Checkpoint* oldest = nullptr;
        for (const Checkpoint* row : newestFirst) {
            if (row->basis == Basis::Guessed) {
                if (newestFirst.size() > 1)
                    keepInDoubt(*row, {"no counter says where it comes in the order", Remedy::Pattern});
                continue;
            }
            const bool isSameSave = oldest != nullptr && isSameMoment(*row, *oldest);
            if ((!isSameSave && saves == count) || !isSound(*row))
                continue;
            saves += isSameSave ? 0 : 1;
            oldest = row;
            keep(*row, Why::Rule, fmt::format("among the last {}", count));
        }
    }

    void judgeScore(const Checkpoint& row) {
        if (run().logDoubt && (!row.score(run().monitor) || rankingDoubt_) && run().logDoubt->remedy != Remedy::None)
            return keepInDoubt(row, *run().logDoubt);
        if (!row.score(run().monitor))
            return keep(row, Why::Unranked,
                        run().monitor.empty() ? "it has no score" : "it has no " + run().monitor + " of its own");
        if (const auto doubt = rankingDoubt_ ? rankingDoubt_ : doubtOfScore(run(), row))
            keepInDoubt(row, *doubt);
    }

    void judgeAlone(const Checkpoint& row) {
        if (row.status() == Status::Link)
            return keep(row, Why::Link, "a link, which takes no space");
        if (row.status() != Status::Ok)
            return keep(row, Why::Unreadable, fmt::format("{}: {}", nameOf(row.status()), row.explanation()));
        if (row.holds == Holding::Unsure && !isFixedName(row.name))
            return plan_.items[indexOf(row)].reasons.push_back(
                {Why::NoModel, "it may hold no model", Doubt{"it may hold no model", Remedy::Pattern}});
        if (row.holds != Holding::Model)
            return keep(row, Why::NoModel, fmt::format("it holds {}", describe(row.holds)));
        if (row.seriesDoubt)
            return keepInDoubt(row, *row.seriesDoubt);
        if (isFixedName(row.name))
            keep(row, Why::Named, "its name has no number, so someone may look for it by that name");
        else if (row.isVouchedFor && isNamedLast(row.name))
            keep(row, Why::Named, "a training may resume from it by its name");
        if (rules_.keepBest)
            judgeScore(row);
        if (rules_.keepEvery && !row.step)
            keep(row, Why::Unranked, "its step is unknown");
        if (rules_.keepEvery && row.step && *row.step % *rules_.keepEvery == 0 && isSound(row))
            keep(row, Why::Rule, fmt::format("step {} is a multiple of {}", *row.step, *rules_.keepEvery));
        if (rules_.keepWithin && facts_.nowNs - row.modifiedNs < std::chrono::nanoseconds(*rules_.keepWithin).count() &&
            isSound(row))
            keep(row, Why::Rule, "written recently enough");
    }

    void conclude(PlanItem& item) {
        const Checkpoint& row = *item.checkpoint;
        if (!item.reasons.empty() && row.isWholeModel() && !row.seriesDoubt)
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
        if (isUnticked)
            item.reasons = {{Why::Choice, "unticked"}};
        else if (damage.empty())
            item.reasons = {{Why::Unwanted, "no rule keeps it"}};
        else
            item.reasons = {{Why::Damaged, "damaged: " + damage}};
    }

    const Run& own_;
    const PruneRules& rules_;
    const RunFacts& facts_;
    bool reads_;
    RunPlan plan_;
    Rows newestFirst_; ///< The whole models whose series is known.
    std::optional<Doubt> rankingDoubt_;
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

std::uint64_t spareBytesOf(const Run& run) {
    RunFacts facts;
    for (const Checkpoint& row : run.checkpoints) {
        std::vector<Reason>& protections = facts.protections.emplace_back();
        if (row.pin)
            protections.push_back({Why::Pinned});
    }
    facts.damageOf = [&](std::size_t index) {
        const Checkpoint& row = run.checkpoints[index];
        const bool isSuspect = row.checked ? row.failedCheck() : std::isnan(row.score(run.monitor).value_or(0));
        return isSuspect ? "damaged" : "";
    };
    std::uint64_t bytes = 0;
    const RunPlan plan = retain(run, {.keepBest = 1, .keepLast = 1}, facts);
    for (const PlanItem& item : plan.items)
        bytes += item.action == Action::Remove ? item.checkpoint->bytes - item.checkpoint->sharedBytes : 0;
    return bytes;
}

} // namespace cairn
