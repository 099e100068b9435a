#pragma once

#include <QSortFilterProxyModel>

namespace cairn {

/// Sorts by `SortRole`, text naturally, with empty cells and NaN last in either direction. Keeps the rows that hold
/// every word of the filter somewhere in their first columns.
class SortFilterModel : public QSortFilterProxyModel {
public:
    SortFilterModel(QAbstractItemModel& source, int searchedColumns);

    void setFilter(const QString& text);

protected:
    bool lessThan(const QModelIndex& left, const QModelIndex& right) const override;
    bool filterAcceptsRow(int row, const QModelIndex& parent) const override;

private:
    int searchedColumns_;
    QStringList words_;
};

} // namespace cairn
