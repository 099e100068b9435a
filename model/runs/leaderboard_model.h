/// Runs by their best score, with the hyperparameters that differ among them. Those fill in once they are read.
#pragma once

#include "core/runs/ranking/leaderboard.h"
#include "model/shell/job_lane.h"
#include "model/shell/outline_model.h"

namespace cairn {

class LeaderboardModel : public OutlineModel {
public:
    explicit LeaderboardModel(Engine& engine) : OutlineModel({}), lane_(engine) {}

    /// Runs are named relative to `folder`. A row's key is its run's path.
    void setRuns(std::vector<RunPtr> runs, const std::string& folder);
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }

private:
    struct Known {
        std::weak_ptr<const Run> run;
        Properties hyperparameters;
    };

    void show();

    std::vector<RunPtr> runs_;
    std::string folder_;
    std::map<std::string, Known> known_; ///< By run path.
    JobLane lane_;
};

} // namespace cairn
