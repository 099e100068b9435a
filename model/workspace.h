#pragma once

#include "model/changes.h"
#include "model/comparison_model.h"
#include "model/inspection.h"
#include "model/leaderboard_model.h"
#include "model/quant_model.h"
#include "model/session.h"
#include "model/timeline_model.h"

namespace cairn {

/// Everything that one window shows or does, without its widgets.
struct Workspace {
    struct Activity {
        const JobLane* lane;
        QString description;
    };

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
