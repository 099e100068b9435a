#pragma once

#include "core/analysis/matrix_view.h"
#include "model/tensor_model.h"

#include <map>

namespace cairn {

/// One slice of a tensor as a grid, read in pages as they come into view.
class ValueGridModel : public QAbstractTableModel {
public:
    void setSlice(TensorHandle tensor, const MatrixShape& shape, std::int64_t slice);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    using Page = std::pair<int, int>;

    void request(Page page) const;
    void fetch();

    TensorHandle tensor_;
    MatrixShape shape_{1, 0, 0};
    std::int64_t slice_ = 0;
    std::map<Page, Tile> pages_;
    mutable std::vector<Page> wanted_;
    JobLane lane_;
};

} // namespace cairn
