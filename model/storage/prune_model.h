/// The plan for one folder, made again whenever the rules or a tick change.
#pragma once

#include "model/shell/changes.h"

#include <QAbstractTableModel>

namespace cairn {

class PruneModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : std::uint8_t {
        NameColumn,
        RunColumn,
        StepColumn,
        ScoreColumn,
        FreesColumn,
        ActionColumn,
        WhyColumn,
        ColumnCount
    };

    PruneModel(Engine& engine, std::string folder);

    /// Keeps the ticks.
    void setRules(PruneRules rules);
    /// Null while it is being made, and where it cannot be.
    const PlannedPrune* plan() const { return isCurrent_ ? plan_.get() : nullptr; }
    const JobLane& lane() const { return lane_; }
    Changes::Work work(bool isPermanent) const;

    int rowOf(const std::string& path) const;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

Q_SIGNALS:
    void planChanged();

private:
    struct Row {
        const Run* run;
        const PlanItem* item;
    };

    void replan();
    void show(std::shared_ptr<const PlannedPrune> plan, LeasePtr lease);
    std::string textAt(const Row& row, int column) const;

    std::string folder_;
    PruneRules rules_;
    std::shared_ptr<const PlannedPrune> plan_;
    LeasePtr lease_;
    bool isCurrent_ = false;
    std::vector<Row> rows_;
    LeasePtr survey_; ///< Belongs to the lane's thread.
    JobLane lane_;
};

} // namespace cairn
