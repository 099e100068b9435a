#pragma once

#include "core/analysis/matrix_view.h"
#include "core/document/document.h"
#include "model/shell/job_lane.h"

#include <QAbstractTableModel>

#include <map>

namespace cairn {

/// A tensor's matrix as a grid, read in pages as they come into view.
class ValueGridModel : public QAbstractTableModel {
public:
    using CellNamer = std::function<std::string(std::int64_t row, std::int64_t column)>;

    void setMatrix(TensorHandle tensor, CellNamer nameCell);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    using Page = std::pair<int, int>;

    void request(Page page) const;
    void fetch();

    TensorHandle tensor_;
    MatrixShape shape_;
    CellNamer nameCell_;
    std::map<Page, Tile> pages_;
    mutable std::vector<Page> wanted_;
    JobLane lane_;
};

} // namespace cairn
