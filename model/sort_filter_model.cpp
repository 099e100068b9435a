#include "model/sort_filter_model.h"

#include "core/io/text.h"
#include "model/roles.h"

#include <cmath>

namespace cairn {
namespace {

bool isBlank(const QVariant& value) {
    return value.typeId() == QMetaType::Double ? std::isnan(value.toDouble()) : value.toString().isEmpty();
}

} // namespace

SortFilterModel::SortFilterModel(QAbstractItemModel& source, int searchedColumns) : searchedColumns_(searchedColumns) {
    QSortFilterProxyModel::setSourceModel(&source);
    setRecursiveFilteringEnabled(true);
    setAutoAcceptChildRows(true);
}

void SortFilterModel::setFilter(const QString& text) {
    words_ = text.split(' ', Qt::SkipEmptyParts);
    // Refilters without the layout change of `invalidate`, in every Qt 6.
    setFilterFixedString(text);
}

bool SortFilterModel::lessThan(const QModelIndex& left, const QModelIndex& right) const {
    const QVariant a = left.data(SortRole);
    const QVariant b = right.data(SortRole);
    if (isBlank(a) || isBlank(b))
        return isBlank(a) != isBlank(b) && isBlank(b) == (sortOrder() == Qt::AscendingOrder);
    if (a.typeId() == QMetaType::Double)
        return a.toDouble() < b.toDouble();
    return naturalLess(a.toString().toStdString(), b.toString().toStdString());
}

bool SortFilterModel::filterAcceptsRow(int row, const QModelIndex& parent) const {
    QString text;
    for (int column = 0; column < std::min(searchedColumns_, sourceModel()->columnCount()) && !words_.isEmpty();
         ++column) {
        const QModelIndex cell = sourceModel()->index(row, column, parent);
        text += cell.data().toString() + ' ' + cell.data(FullTextRole).toString() + ' ';
    }
    return std::ranges::all_of(words_, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

} // namespace cairn
