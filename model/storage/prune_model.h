/// The plan for some runs, made again whenever the rules or a tick change. The runs that lose most come first.
#pragma once

#include "model/runs/standings.h"
#include "model/shell/changes.h"
#include "model/shell/session.h"
#include "model/shell/tree_model.h"

namespace cairn {

/// A run, or one of its checkpoints.
struct PlanRow {
    const RunPlan* run = nullptr;
    const PlanItem* item = nullptr;
    std::uint64_t bytesFreed = 0;
};

class PruneModel : public TreeModel<PlanRow> {
    Q_OBJECT

public:
    enum Column : std::uint8_t { NameColumn, WhyColumn, FreesColumn, SizeColumn };

    /// The plans of all the open folders together.
    struct Plan {
        PruneDecisions decisions;
        std::vector<LeasePtr> changes; ///< Empty for a draft.
        bool isDraft = false;
        bool hasTrash = true;
        std::uint64_t bytesToRead = 0; ///< Of what stays in the runs that lose something.
    };

    explicit PruneModel(const Session& session);

    /// Keeps the ticks. A draft comes at once, and the plan that has read what stays follows it where that is little.
    void setRules(PruneRules rules);
    /// Plans again only where they are other runs, or any run's checkpoints have changed.
    void setRuns(const std::vector<const RunEntry*>& runs);
    /// Reads what stays in full, however much it is.
    void verify();
    /// The next plan looks at the folders afresh.
    void forgetSurveys();
    void stop() { lane_.cancel(); }

    /// Null where there is none. It is kept while the next is being made.
    const Plan* current() const { return plan_.get(); }
    /// Whether it is of the present rules, has changes, and has read what stays.
    bool canApply() const;
    /// Why there is no plan, or "".
    const QString& problem() const { return problem_; }
    Changes::Work work(bool isPermanent) const;
    const RunPlan* runAt(const QModelIndex& index) const { return nodeAt(index).item.run; }
    const JobLane& lane() const { return lane_; }

    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;

Q_SIGNALS:
    void planChanged();

private:
    using Surveys = std::map<std::string, LeasePtr>;
    struct Described {
        QString label;
        std::uint64_t bytes = 0;
        std::set<std::string> damaged;
    };

    void replan(bool readsAnyAmount);
    void show(std::shared_ptr<const Plan> plan);
    QVariant runData(const PlanRow& row, int column, int role) const;
    QVariant itemData(const PlanRow& row, int column, int role) const;

    const Session& session_;
    PruneRules rules_;
    std::map<std::string, std::vector<std::string>> runsByRoot_;
    std::map<std::string, Described> described_; ///< By the run's path.
    std::set<std::string> shownBests_; ///< The best by the metric that the user ranks by, which start out ticked.
    std::shared_ptr<const Plan> plan_;
    std::size_t surveyed_ = 0; ///< A hash of the checkpoints that the surveys have seen.
    bool isCurrent_ = false;
    QString problem_;
    std::shared_ptr<Surveys> surveys_ = std::make_shared<Surveys>(); ///< By root. Its contents belong to the lane.
    JobLane lane_;
};

} // namespace cairn
