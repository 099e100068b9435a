#include "views/widgets/column_layout.h"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QSettings>
#include <QTreeView>

#include <numeric>

namespace cairn {

ColumnLayout::ColumnLayout(QTreeView& view) : view_(view) {
    QHeaderView* header = view.header();
    header->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(header, &QWidget::customContextMenuRequested, this, &ColumnLayout::showMenu);
    connect(header, &QHeaderView::sectionResized, this, [this, header](int column, int before, int after) {
        const bool isStretched = header->sectionResizeMode(column) != QHeaderView::Interactive ||
                                 (header->stretchLastSection() && column == shown().value(shown().size() - 1));
        if (!isApplying_ && before > 0 && after > 0 && header->underMouse() && !isStretched)
            widths_[titleOf(column)] = after;
    });
    connect(header, &QHeaderView::sectionMoved, this, [this] {
        if (!isApplying_)
            order_ = titlesOf(shown());
    });
    connect(header, &QHeaderView::sortIndicatorChanged, this, [this](int column, Qt::SortOrder order) {
        if (!isApplying_) {
            sortTitle_ = column >= 0 ? titleOf(column) : QString();
            isDescending_ = order == Qt::DescendingOrder;
        }
    });
}

QString ColumnLayout::titleOf(int column) const {
    return view_.model()->headerData(column, Qt::Horizontal).toString();
}

QStringList ColumnLayout::titlesOf(const QList<int>& columns) const {
    QStringList titles;
    for (const int column : columns)
        titles << titleOf(column);
    return titles;
}

QList<int> ColumnLayout::shown() const {
    QList<int> columns;
    for (int place = 0; place < view_.header()->count(); ++place) {
        if (const int column = view_.header()->logicalIndex(place); !view_.isColumnHidden(column))
            columns << column;
    }
    return columns;
}

void ColumnLayout::setNeeded(int column, bool isNeeded) {
    if (isNeeded)
        unneeded_.remove(column);
    else
        unneeded_.insert(column);
}

void ColumnLayout::apply(std::function<int(int)> widthOf) {
    widthOf_ = std::move(widthOf);
    arrange();
}

void ColumnLayout::arrange() {
    const QScopedValueRollback applying(isApplying_, true);
    QHeaderView& header = *view_.header();
    QList<int> columns(header.count());
    std::iota(columns.begin(), columns.end(), 0);
    const QStringList titles = titlesOf(columns);
    for (const int column : std::as_const(columns)) {
        view_.setColumnHidden(column, unneeded_.contains(column) || hidden_.contains(titles[column]));
        if (widthOf_ && !view_.isColumnHidden(column))
            view_.setColumnWidth(column, widths_.contains(titles[column]) ? widths_[titles[column]] : widthOf_(column));
    }
    // Columns that the user has not seen keep their places, and the others fill the rest in the user's order.
    QList<int> ordered;
    std::ranges::copy_if(columns, std::back_inserter(ordered), [&](int one) { return order_.contains(titles[one]); });
    std::ranges::stable_sort(ordered, {}, [&](int column) { return order_.indexOf(titles[column]); });
    for (int place = 0; place < titles.size(); ++place)
        header.moveSection(header.visualIndex(order_.contains(titles[place]) ? ordered.takeFirst() : place), place);

    const int sorted = sortTitle_.isEmpty() ? -1 : static_cast<int>(titles.indexOf(sortTitle_));
    if (view_.isSortingEnabled() && sorted != header.sortIndicatorSection())
        view_.sortByColumn(sorted, isDescending_ && sorted >= 0 ? Qt::DescendingOrder : Qt::AscendingOrder);
}

void ColumnLayout::showMenu(QPoint position) {
    auto* menu = new QMenu(&view_);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Reset Columns"), this, [this] {
        hidden_ = order_ = {};
        widths_.clear();
        arrange();
    });
    menu->addSeparator();
    for (int column = 0; column < view_.header()->count(); ++column) {
        const QString title = titleOf(column);
        if (unneeded_.contains(column) || title.isEmpty())
            continue;
        QAction* action = menu->addAction(title.left(80).replace('&', "&&"), this, [this, title] {
            if (hidden_.removeAll(title) == 0)
                hidden_ << title;
            arrange();
        });
        action->setCheckable(true);
        action->setChecked(!view_.isColumnHidden(column));
        action->setEnabled(column > 0 && shown() != QList{column});
    }
    menu->popup(view_.header()->mapToGlobal(position));
}

void ColumnLayout::save(QSettings& settings) const {
    QStringList widths;
    for (auto width = widths_.begin(); width != widths_.end(); ++width)
        widths << QString::number(width.value()) + ' ' + width.key();
    QStringList sorting;
    if (!sortTitle_.isEmpty())
        sorting << sortTitle_ << (isDescending_ ? "down" : "up");
    const auto put = [&](const char* key, const QStringList& value) {
        if (value.isEmpty())
            settings.remove(key);
        else
            settings.setValue(key, value);
    };
    put("hidden", hidden_);
    put("order", order_);
    put("widths", widths);
    put("sorting", sorting);
}

void ColumnLayout::restore(const QSettings& settings) {
    hidden_ = settings.value("hidden").toStringList();
    order_ = settings.value("order").toStringList();
    for (const QString& width : settings.value("widths").toStringList())
        widths_[width.section(' ', 1)] = std::clamp(width.section(' ', 0, 0).toInt(), 20, 4000);
    const QStringList sorting = settings.value("sorting").toStringList();
    sortTitle_ = sorting.value(0);
    isDescending_ = sorting.value(1) == "down";
    arrange();
}

} // namespace cairn
