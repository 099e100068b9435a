#pragma once

#include "core/ops/retention.h"
#include "core/ops/slim.h"

namespace cairn {

/// A folder as it was at one moment, from which plans are made for any rules. What it reads in full it remembers, so a
/// second plan is quick. For one thread at a time.
class PruneSurvey {
public:
    explicit PruneSurvey(const std::string& folder, const Task& task = {});

    const std::vector<RunPtr>& runs() const { return runs_; }
    /// Writes nothing. Refuses where there is no rule.
    PrunePlan plan(const PruneRules& rules, const Task& task = {});

private:
    struct Known {
        Stamp stamp; ///< Of what goes with it: the checkpoint, or the folders that a slash in its name made.
        std::vector<Reason> protections;
        std::optional<std::string> damage;
        std::optional<Slimming> slimming;
    };

    void survey(const Run& run);
    void protectReferenced(const Task& task);
    void protectRemoteLinks(const Task& task);
    const std::string& damageOf(const Checkpoint& checkpoint, const Task& task);
    void addChanges(PlanItem& item, bool slims, FreedBytes& freed, PrunePlan& plan, const Task& task);
    void keepRecordsTrue(RunPlan& run, Transaction& transaction) const;

    std::string root_;
    std::vector<RunPtr> runs_;
    std::vector<std::string> warnings_;
    std::map<std::string, Known> known_; ///< By checkpoint path.
};

} // namespace cairn
