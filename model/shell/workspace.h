/// Everything that one window shows or does, without its widgets.
#pragma once

#include "model/compare/comparison_model.h"
#include "model/compare/timeline_model.h"
#include "model/runs/charts.h"
#include "model/runs/leaderboard_model.h"
#include "model/shell/navigation.h"
#include "model/storage/prune_model.h"
#include "model/storage/storage_use.h"
#include "model/tensors/quant_model.h"
#include "model/tensors/tensor_browser.h"

namespace cairn {

struct Workspace {
    struct Activity {
        const JobLane* lane;
        QString description;
    };

    explicit Workspace(Engine& engine);

    Session session;
    Board board;
    Selection selection;
    LeaderboardModel leaderboard;
    Charts charts;
    Inspection inspection;
    TensorBrowser tensors;
    Navigation navigation;
    ComparisonModel comparison;
    TimelineModel timeline;
    QuantModel quantization;
    StorageUseModel storage;
    PruneModel prune;
    Changes changes;

    /// The work that can take long, the most important first.
    std::vector<Activity> activities() const;
    /// Whether any of that is under way, or anything that a view waits for.
    bool isBusy() const;
    /// Ends the long work, and keeps what it has shown so far.
    void stop();
};

} // namespace cairn
