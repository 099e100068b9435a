/// A row for each layer and a column for each checkpoint of one run. Columns fill in as they are read.
#pragma once

#include "model/shell/job_lane.h"

#include <QAbstractTableModel>

namespace cairn {

class TimelineModel : public QAbstractTableModel {
    Q_OBJECT

public:
    explicit TimelineModel(Engine& engine) : lane_(engine) {}

    /// Keeps what was read of the checkpoints that have not changed.
    void setRun(RunPtr run);
    void setMeasure(Measure measure);
    /// Reads the checkpoints that are still missing.
    void read();
    void stop() { lane_.cancel(); }

    const JobLane& lane() const { return lane_; }
    const std::string& pathAt(int column) const { return columns_.at(column).checkpoint->path; }
    const std::string& layerAt(int row) const { return layers_.at(row); }
    /// Where NaN or Inf first appears; or else the furthest drift. Empty until something is read.
    QString summary() const;
    /// The cell that the summary speaks of.
    QModelIndex mostTelling() const;
    bool hasNonFinite() const { return firstNonFinite() != nullptr; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

Q_SIGNALS:
    void summaryChanged();

private:
    struct Column {
        const Checkpoint* checkpoint;
        std::shared_ptr<const Snapshot> snapshot;
        std::vector<const LayerSnapshot*> byRow;
    };
    struct Drift {
        double size = 0;
        int row = 0;
        int column = 0;
    };

    std::vector<std::string> newLayers(const Snapshot& snapshot) const;
    void addColumns(const std::map<std::string_view, Column>& old);
    void fillColumn(int column, std::shared_ptr<const Snapshot> snapshot);
    void place(int column, std::shared_ptr<const Snapshot> snapshot);
    void findFurthest(int column);
    const LayerSnapshot* at(int row, int column) const;
    double driftAt(int row, int column) const;
    const Column* firstNonFinite() const;
    bool hasOneSaveAnEpoch() const;
    /// How many characters all the layers' names start with, up to a dot.
    int sharedStart() const;

    RunPtr run_;
    Measure measure_ = Measure::Rms;
    std::vector<Column> columns_;
    std::vector<std::string> layers_;
    std::map<std::string, int> rowOf_;
    Drift furthest_;
    JobLane lane_;
};

} // namespace cairn
