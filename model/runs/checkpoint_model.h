/// The checkpoints of some runs, with a column for each metric.
#pragma once

#include "core/runs/run.h"
#include "model/shell/roles.h"

#include <QAbstractTableModel>

namespace cairn {

class Session;

class CheckpointModel : public QAbstractTableModel {
public:
    enum Column : std::uint8_t {
        RunColumn,
        NameColumn,
        StatusColumn,
        ScoreColumn, ///< By each run's own monitor.
        EpochColumn,
        StepColumn,
        SizeColumn,
        FirstMetricColumn
    };

    struct Row {
        RunPtr run;
        const Checkpoint* checkpoint = nullptr;
        bool isBest = false;
        bool isLatest = false;
    };

    explicit CheckpointModel(const Session& session);

    /// Runs are named relative to `folder`.
    void reset(const std::vector<RunPtr>& runs, const std::string& folder);
    /// Takes out the rows of the run that was appended last.
    void removeLast(const Run& run);
    void append(const RunPtr& run);
    const Row& row(int index) const { return rows_.at(static_cast<std::size_t>(index)); }
    /// -1 where there is none.
    int rowOf(std::string_view path) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Row> rowsOf(const RunPtr& run);
    std::vector<std::string> newMetrics(const Run& run) const;
    const std::string* metricAt(int column) const;
    const std::string* metricAt(const Row& row, int column) const;
    std::optional<double> numberAt(const Row& row, int column) const;
    QString textAt(const Row& row, int column) const;
    QString tooltipAt(const Row& row, int column) const;
    QStringList badgesOf(const Row& row) const;
    Tone toneAt(const Row& row, int column) const;

    const Session& session_;
    std::string folder_;
    std::vector<Row> rows_;
    std::vector<std::string> metrics_; ///< The parameter count follows them, as the last column.
    std::uint64_t largest_ = 1;
};

} // namespace cairn
