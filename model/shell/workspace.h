/// Everything that one window shows or does, without its widgets.
#pragma once

#include "model/compare/comparison_model.h"
#include "model/compare/timeline_model.h"
#include "model/runs/inspection.h"
#include "model/runs/leaderboard_model.h"
#include "model/shell/changes.h"
#include "model/shell/session.h"
#include "model/tensors/quant_model.h"

namespace cairn {

struct Workspace {
    struct Activity {
        const JobLane* lane;
        QString description;
    };

    explicit Workspace(Engine& engine);

    Session session;
    LeaderboardModel leaderboard;
    Inspection inspection;
    TensorPreview preview;
    ComparisonModel comparison;
    TimelineModel timeline;
    QuantModel quantization;
    Changes changes;

    /// The work that can take long, the most important first.
    std::vector<Activity> activities() const;
    /// Ends all of that, and keeps what it has shown so far.
    void stop();
};

} // namespace cairn
