/// The rules of a prune, and the plan that comes of them.
#pragma once

#include "core/ops/journal/transaction.h"
#include "core/runs/ranking/ranking.h"

#include <chrono>

namespace cairn {

/// Applied run by run. Whatever one rule wants is kept.
struct PruneRules {
    std::optional<std::size_t> keepBest;
    std::optional<std::size_t> keepLast;
    std::optional<std::int64_t> keepEvery; ///< Steps that are multiples of this.
    std::optional<std::chrono::seconds> keepWithin;
    RankOptions ranking;
    bool slims = false;          ///< Drops optimizer state in place of removing.
    bool removesDamaged = false; ///< Lets go of those in which a full read finds NaN or a wrong checksum.
    /// Whether to keep single checkpoints, by path. It overrides rules, never protections.
    std::map<std::string, bool> choices;
    std::vector<std::string> onlyRuns; ///< By path. Empty for all.
    /// Assumes that all is sound, and so reads no tensor. Such a plan has no changes to carry out.
    bool isDraft = false;

    bool hasRule() const { return keepBest || keepLast || keepEvery || keepWithin; }
    void requireValid() const;
};

/// "90s", "30m", "12h", "2d", "1w" or a sum such as "1d12h". Throws on anything else.
std::chrono::seconds parseDuration(std::string_view text);

enum class Action : std::uint8_t { Keep, Slim, Remove };
std::string_view nameOf(Action action);

enum class Why : std::uint8_t {
    Unwanted,
    Choice,
    Rule,
    Damaged,
    Guess,
    Best,
    Newest,
    Unranked,
    Unreadable,
    BeingWritten,
    Link,
    LinkTarget,
    Named,
    Outside,
    Shared,
    CannotSlim,
    NoModel,
    Pinned,
};

/// Nothing overrides a protection.
constexpr bool isProtection(Why why) {
    return why != Why::Unwanted && why != Why::Choice && why != Why::Rule && why != Why::Damaged && why != Why::Guess;
}

/// Whether a checkpoint that is kept for this reason is why others may go.
constexpr bool fillsSlot(Why why) {
    return why == Why::Rule || why == Why::Best || why == Why::Newest;
}

struct Reason {
    Why why;
    std::string text;
    std::optional<Doubt> doubt; ///< Set where the checkpoint stays only for lack of evidence.
};

struct PlanItem {
    const Checkpoint* checkpoint = nullptr;
    Action action = Action::Keep;
    std::vector<Reason> reasons;
    std::uint64_t bytesFreed = 0;

    bool isProtected() const;
    /// Each with the flag that settles it, if it is a doubt.
    std::vector<Note> reasonNotes() const;
};

struct RunPlan {
    RunPtr run;                  ///< Ranked as the rules ask.
    std::vector<PlanItem> items; ///< One for each of its checkpoints, in their order.
    std::vector<std::string> warnings;
};

/// What a prune would do with each checkpoint, as plain data.
struct PruneDecisions {
    std::vector<RunPlan> runs;
    std::vector<std::string> warnings; ///< That concern no single run.
    std::uint64_t bytesFreed = 0;      ///< Once the trash is emptied.

    /// Those of the runs too, each after its run's path where there are several.
    std::vector<std::string> allWarnings() const;
    /// Each doubt that keeps a checkpoint, once.
    std::vector<Doubt> doubts() const;
    std::size_t count(Action action) const;
    /// "Remove 3 checkpoints and keep 4, which frees 1.2 GB"
    std::string summary() const;
};

struct PrunePlan : PruneDecisions {
    Transaction transaction;
};

} // namespace cairn
