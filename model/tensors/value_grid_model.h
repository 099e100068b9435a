/// A tensor's matrix as a grid, read in pages as they come into view.
#pragma once

#include "model/shell/job_lane.h"

#include <QAbstractTableModel>

#include <map>

namespace cairn {

class ValueGridModel : public QAbstractTableModel {
public:
    explicit ValueGridModel(Engine& engine) : lane_(engine) {}

    void setMatrix(std::optional<ShownTensor> tensor, Plane plane);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    using Page = std::pair<int, int>;

    void want(Page page) const;
    void fetch();

    std::optional<ShownTensor> tensor_;
    Plane plane_;
    MatrixShape shape_;
    std::map<Page, Tile> pages_;
    mutable std::vector<Page> wanted_;
    JobLane lane_;
};

} // namespace cairn
