#include "model/shell/sort_filter_model.h"

#include "core/base/text.h"
#include "model/shell/roles.h"

#include <cmath>

namespace cairn {

SortFilterModel::SortFilterModel(QAbstractItemModel& source, int searchedColumns) : searchedColumns_(searchedColumns) {
    // Before the proxy's own handlers, which sort again.
    const auto forgetKeys = [this] { keyedColumn_ = -1; };
    connect(&source, &QAbstractItemModel::dataChanged, this, forgetKeys);
    connect(&source, &QAbstractItemModel::modelReset, this, forgetKeys);
    for (const auto signal :
         {&QAbstractItemModel::rowsInserted, &QAbstractItemModel::rowsRemoved, &QAbstractItemModel::columnsInserted})
        connect(&source, signal, this, forgetKeys);
    QSortFilterProxyModel::setSourceModel(&source);
    setRecursiveFilteringEnabled(true);
    setAutoAcceptChildRows(true);
}

void SortFilterModel::setFilter(const QString& text) {
    words_ = text.split(' ', Qt::SkipEmptyParts);
    // Refilters without the layout change of `invalidate`, in every Qt 6.
    setFilterFixedString(text);
}

const SortFilterModel::Key& SortFilterModel::keyOf(const QModelIndex& cell) const {
    std::optional<Key>& key = keys_[static_cast<std::size_t>(cell.row())];
    if (!key) {
        const QVariant value = cell.data(SortRole);
        key = value.typeId() == QMetaType::Double ? Key{value.toDouble()} : Key{NAN, value.toString().toStdString()};
    }
    return *key;
}

bool SortFilterModel::lessThan(const QModelIndex& left, const QModelIndex& right) const {
    if (const QModelIndex parent = left.parent(); left.column() != keyedColumn_ || parent != keyedParent_) {
        keyedColumn_ = left.column();
        keyedParent_ = parent;
        keys_.assign(static_cast<std::size_t>(sourceModel()->rowCount(parent)), std::nullopt);
    }
    const Key& a = keyOf(left);
    const Key& b = keyOf(right);
    const auto isBlank = [](const Key& key) { return std::isnan(key.number) && key.text.empty(); };
    if (isBlank(a) || isBlank(b))
        return isBlank(a) != isBlank(b) && isBlank(b) == (sortOrder() == Qt::AscendingOrder);
    if (a.text.empty() || b.text.empty())
        return a.text.empty() && (!b.text.empty() || a.number < b.number);
    return naturalLess(a.text, b.text);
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
