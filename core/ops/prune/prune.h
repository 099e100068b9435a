/// Planning a prune of a folder.
#pragma once

#include "core/base/context.h"
#include "core/frameworks/registry.h"
#include "core/ops/prune/retention.h"
#include "core/ops/prune/slim.h"

namespace cairn {

/// A folder as it was at one moment, from which plans are made for any rules. What it reads in full it remembers, so a
/// second plan is quick. The first plan takes the survey, and so does one with other patterns or another log. For one
/// thread at a time.
class PruneSurvey {
public:
    explicit PruneSurvey(std::string folder, const Frameworks& frameworks = allFrameworks())
        : root_(std::move(folder)), frameworks_(&frameworks) {}

    /// Writes nothing. Refuses where there is no rule.
    PrunePlan plan(const PruneRules& rules, const Context& context);
    /// The same for checkpoints that the user names. Refuses one that is pinned, being written, or needed by another.
    /// Whatever else would have protected one becomes a warning.
    PrunePlan planRemoving(const std::vector<std::string>& paths, const Context& context);

private:
    struct Known {
        /// Of what goes with it: the checkpoint, or the folders that a slash in its name made, and then its other
        /// files.
        std::vector<Stamp> stamps;
        std::vector<Reason> protections;
        std::optional<std::string> damage;
        bool isUnjudged = false; ///< Reading it failed, which is no evidence of damage.
        std::optional<Slimming> slimming;
    };

    /// Each checkpoint's stamps, by their real paths.
    using StampsByPath = std::map<std::string, std::pair<Known*, const Stamp*>>;

    static void protectHolders(const StampsByPath& stamps, const std::string& realPath, const std::string& from,
                               const Reason& reason);
    void take(const RankOptions& reading, Context context);
    void survey(const Run& run, const Context& context);
    void stamp(const Checkpoint& checkpoint, const std::string& realRoot, std::uint64_t device, const Context& context);
    void protectPinnedAndLinked(const Run& run);
    void protectReferenced(const Context& context);
    void protectUnreadLinks(const Context& context);
    void protectFromBlindSpots(const Context& context);
    const std::string& damageOf(const Checkpoint& checkpoint, const Context& context);
    void addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Context& context);
    const Slimming& slimmingOf(const Checkpoint& checkpoint, const Context& context);
    /// It touches only what is known of the run's own checkpoints, so several runs can be decided at once.
    RunPlan decide(const Run& run, const PruneRules& rules, const std::map<std::string, Reason>& partners,
                   const Context& context);
    void addRun(const Run& run, RunPlan decided, const PruneRules& rules, FreedBytes& freed, PrunePlan& plan,
                const Context& context);
    void addNamed(PlanItem& item, FreedBytes& freed, PrunePlan& plan, const Context& context);
    void keepRecordsTrue(RunPlan& run, Transaction& transaction, const Context& context) const;

    std::string root_;
    const Frameworks* frameworks_;
    std::optional<RankOptions> reading_; ///< The patterns and the log of the survey, once it is whole.
    bool stampsDamaged_ = false;
    bool isDrafting_ = false;
    std::vector<RunPtr> runs_;
    std::vector<std::string> warnings_;
    std::map<std::string, Known> known_;        ///< By checkpoint path.
    std::map<std::string, std::size_t> owners_; ///< How many checkpoints each file belongs to.
};

} // namespace cairn
