#include "views/widgets/column_layout.h"

#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>
#include <QSettings>
#include <QTreeView>

#include <numeric>

namespace cairn {
namespace {

constexpr int narrowestStretched = 110;
constexpr int roomKeptForStretched = 120;
constexpr int mostExtraWidth = 70;

} // namespace

ColumnLayout::ColumnLayout(QTreeView& view) : view_(view) {
    QHeaderView* header = view.header();
    connect(header, &QHeaderView::sectionResized, this, [this, header](int column, int before, int after) {
        if (!isApplying_ && before > 0 && after > 0 && header->underMouse() &&
            QGuiApplication::mouseButtons() != Qt::NoButton)
            widths_[titleOf(column)] = after;
    });
    connect(header, &QHeaderView::sectionMoved, this, [this] {
        if (isApplying_)
            return;
        order_.clear();
        for (const int column : shown())
            order_ << titleOf(column);
    });
}

QString ColumnLayout::titleOf(int column) const {
    return view_.model()->headerData(column, Qt::Horizontal).toString();
}

QList<int> ColumnLayout::shown() const {
    QList<int> columns;
    for (int place = 0; place < view_.header()->count(); ++place) {
        if (const int column = view_.header()->logicalIndex(place); !view_.isColumnHidden(column))
            columns << column;
    }
    return columns;
}

void ColumnLayout::apply(Fit fit) {
    fit_ = std::move(fit);
    arrange();
}

/// 0 for a column that is hidden.
QList<int> ColumnLayout::fittedWidths(const QStringList& titles) const {
    QList<int> widths;
    for (int column = 0; column < titles.size(); ++column)
        widths << (column == 0 || choices_.value(titles[column], true)
                       ? widths_.value(titles[column], fit_.widths[column])
                       : 0);
    const bool stretches = !widths_.contains(titles[fit_.stretched]);
    if (stretches)
        widths[fit_.stretched] = fit_.leastWidth;
    const int room = std::min(view_.viewport()->width(), view_.width() - margin_);
    const auto spare = [&] { return room - std::accumulate(widths.begin(), widths.end(), 0); };
    for (const int column : fit_.optional) {
        if (spare() < 0 && !choices_.contains(titles[column]))
            widths[column] = 0;
    }
    // In a wide view the columns share the room, so that a name is not far from its figures.
    const auto shownCount = static_cast<int>(widths.size() - widths.count(0));
    const int extra = std::clamp((spare() - roomKeptForStretched) / std::max(shownCount, 1), 0, mostExtraWidth);
    for (int column = 0; column < widths.size(); ++column) {
        if (fit_.stretched == 0 && column > 0 && widths[column] > 0 && !widths_.contains(titles[column]))
            widths[column] += extra;
    }
    if (stretches)
        widths[fit_.stretched] = std::max(fit_.leastWidth + spare(), std::min(fit_.leastWidth, narrowestStretched));
    return widths;
}

void ColumnLayout::arrange() {
    QHeaderView& header = *view_.header();
    if (isApplying_ || fit_.widths.size() != header.count() || header.count() == 0)
        return;
    const QScopedValueRollback applying(isApplying_, true);
    QStringList titles;
    for (int column = 0; column < header.count(); ++column)
        titles << titleOf(column);
    const QList<int> widths = fittedWidths(titles);
    QList<int> ordered;
    for (int column = 0; column < header.count(); ++column) {
        view_.setColumnHidden(column, widths[column] == 0);
        if (widths[column] > 0)
            view_.setColumnWidth(column, widths[column]);
        if (order_.contains(titles[column]))
            ordered << column;
    }
    // Columns that the user has not seen keep their places, and the others fill the rest in the user's order.
    std::ranges::stable_sort(ordered, {}, [&](int column) { return order_.indexOf(titles[column]); });
    for (int place = 0; place < titles.size(); ++place)
        header.moveSection(header.visualIndex(order_.contains(titles[place]) ? ordered.takeFirst() : place), place);
}

void ColumnLayout::choose(const QString& title, bool isShown) {
    choices_[title] = isShown;
    Q_EMIT choicesChanged();
    arrange();
}

void ColumnLayout::reset() {
    choices_.clear();
    order_.clear();
    widths_.clear();
    Q_EMIT choicesChanged();
    arrange();
}

void ColumnLayout::showMenu(QPoint position) {
    auto* menu = new QMenu(&view_);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Reset Columns"), this, &ColumnLayout::reset);
    menu->addSeparator();
    for (int column = 1; column < view_.header()->count(); ++column) {
        const QString title = titleOf(column);
        QAction* action =
            menu->addAction(title.left(80).replace('&', "&&"), this, [this, title](bool isOn) { choose(title, isOn); });
        action->setCheckable(true);
        action->setChecked(!view_.isColumnHidden(column));
    }
    menu->popup(view_.header()->mapToGlobal(position));
}

void ColumnLayout::save(QSettings& settings) const {
    QStringList widths;
    for (auto width = widths_.begin(); width != widths_.end(); ++width)
        widths << QString::number(width.value()) + ' ' + width.key();
    const auto put = [&](const char* key, const QStringList& value) {
        if (value.isEmpty())
            settings.remove(key);
        else
            settings.setValue(key, value);
    };
    put("hidden", choices_.keys(false));
    put("shown", choices_.keys(true));
    put("order", order_);
    put("widths", widths);
}

void ColumnLayout::restore(const QSettings& settings) {
    for (const bool isShown : {false, true}) {
        for (const QString& title : settings.value(isShown ? "shown" : "hidden").toStringList())
            choices_[title] = isShown;
    }
    order_ = settings.value("order").toStringList();
    for (const QString& width : settings.value("widths").toStringList())
        widths_[width.section(' ', 1)] = std::clamp(width.section(' ', 0, 0).toInt(), 20, 4000);
    Q_EMIT choicesChanged();
    arrange();
}

} // namespace cairn
