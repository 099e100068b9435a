#pragma once

#include "core/analysis/statistics.h"
#include "core/runs/details.h"
#include "model/job_lane.h"

#include <QAbstractTableModel>

namespace cairn {

/// One tensor, with the document that keeps it alive.
struct TensorHandle {
    DocumentPtr document;
    NamedTensor named{};

    explicit operator bool() const { return document != nullptr; }
    const Tensor& operator*() const { return *named.tensor; }
};

/// A checkpoint's tensors, weights first. Statistics fill in as they are computed.
class TensorModel : public QAbstractTableModel {
public:
    // clang-format off
    enum Column : std::uint8_t {
        NameColumn, ShapeColumn, TypeColumn, FileColumn, MinColumn, MaxColumn, MeanColumn, StdColumn, NanColumn,
        InfColumn, ZerosColumn, ColumnCount,
    };
    // clang-format on

    void setDetails(const std::shared_ptr<const Details>& details);
    /// Reads the tensors that have no statistics yet.
    void computeStatistics();
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }

    TensorHandle tensorAt(int row) const { return rows_.at(static_cast<std::size_t>(row)).handle; }
    /// -1 where there is none.
    int rowOf(std::string_view name) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Row {
        TensorHandle handle;
        Section section;
        StatisticsResult result;
    };

    static std::optional<double> numberAt(const Row& row, int column);
    static QString textAt(const Row& row, int column);

    std::vector<Row> rows_;
    JobLane lane_;
};

} // namespace cairn
