/// Sorts and filters the rows of any of the window's models.
#pragma once

#include <QSortFilterProxyModel>

#include <optional>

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
    struct Key {
        double number; ///< NaN for text.
        std::string text;
    };

    const Key& keyOf(const QModelIndex& cell) const;

    int searchedColumns_;
    QStringList words_;
    /// Of the rows that were last compared, since a sort asks for each some thirty times.
    mutable std::vector<std::optional<Key>> keys_;
    mutable QModelIndex keyedParent_;
    mutable int keyedColumn_ = -1;
};

} // namespace cairn
