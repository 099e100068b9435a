#include "views/widgets/item_view.h"

#include "model/shell/table_text.h"
#include "views/look/theme.h"
#include "views/shell/desktop.h"
#include "views/widgets/cell_delegate.h"

#include <QFile>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>

namespace cairn {
namespace {

class Titles : public QHeaderView {
public:
    Titles() : QHeaderView(Qt::Horizontal) {
        setSectionsMovable(true);
        setMinimumSectionSize(16);
        setContextMenuPolicy(Qt::CustomContextMenu);
    }

    QSize sizeHint() const override { return {0, fontMetrics().height() + 12}; }

protected:
    void paintSection(QPainter* painter, const QRect& area, int column) const override {
        const QVariant full = model()->headerData(column, Qt::Horizontal, FullTextRole);
        const QString title = model()->headerData(column, Qt::Horizontal).toString();
        QString text = full.isValid() ? full.toString() : title;
        if (isSortIndicatorShown() && sortIndicatorSection() == column)
            text += sortIndicatorOrder() == Qt::AscendingOrder ? " ↑" : " ↓";
        painter->fillRect(area, look().card);
        painter->fillRect(area.left(), area.bottom(), area.width(), 1, look().border);
        painter->setPen(text != title ? look().text : look().faint);
        const QRect inner = area.adjusted(column == 0 ? 2 * cellPadding : cellPadding, 0, -cellPadding, 0);
        const bool isNumeric = model()->headerData(column, Qt::Horizontal, Qt::TextAlignmentRole) == alignment(true);
        painter->drawText(inner, alignment(isNumeric).toInt(),
                          fontMetrics().elidedText(text, Qt::ElideMiddle, inner.width() + 1));
    }
};

/// A header has to be there before a `ColumnLayout` follows it.
QTreeView& withHeader(QTreeView& view) {
    view.setHeader(new Titles);
    return view;
}

QByteArray keyOf(const QModelIndex& index) {
    return index.data(KeyRole).toByteArray();
}

/// `visit` returns whether to go on to the rows below the one that it is given.
template <class Visit>
void forEachRow(const QAbstractItemModel& model, const QModelIndex& parent, const Visit& visit) {
    for (int row = 0, count = model.rowCount(parent); row < count; ++row) {
        if (const QModelIndex index = model.index(row, 0, parent); visit(index))
            forEachRow(model, index, visit);
    }
}

} // namespace

ItemView::ItemView(QAbstractItemModel& model, const QString& name, Keys keys)
    : keys_(keys), columns_(withHeader(*this)) {
    setName(*this, name);
    // Before the view's own handler, which forgets where its rows are.
    connect(&model, &QAbstractItemModel::modelAboutToBeReset, this, &ItemView::notePlace);
    QTreeView::setModel(&model);
    connect(&model, &QAbstractItemModel::modelReset, this, &ItemView::restorePlace);
    setItemDelegate(new CellDelegate(this));
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setTextElideMode(Qt::ElideMiddle);
    setFrameShape(QFrame::NoFrame);
    setIndentation(14);
    setHorizontalScrollMode(ScrollPerPixel);
    setMouseTracking(true);
    header()->setResizeContentsPrecision(40);
    connect(header(), &QWidget::customContextMenuRequested, &columns_, &ColumnLayout::showMenu);
}

ItemView::ItemView(QAbstractItemModel* ownModel, const QString& name, Keys keys) : ItemView(*ownModel, name, keys) {
    ownModel->setParent(this);
}

void ItemView::makeSortable(bool isFlat) {
    setRootIsDecorated(!isFlat);
    setItemsExpandable(!isFlat);
    header()->setSortIndicator(-1, Qt::AscendingOrder);
    header()->setSortIndicatorClearable(true);
    setSortingEnabled(true);
}

void ItemView::wrapRows() {
    setUniformRowHeights(false);
    setWordWrap(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollMode(ScrollPerPixel);
    header()->setStretchLastSection(true);
    connect(header(), &QHeaderView::sectionResized, this, [this] { scheduleDelayedItemsLayout(); });
}

void ItemView::notePlace() {
    if (!keepsPlace_)
        return;
    isResetting_ = true;
    place_ = {keyOf(currentIndex()), verticalScrollBar()->value() > 0 ? keyOf(indexAt({1, 1})) : QByteArray()};
    for (const QModelIndex& row : selectedRows())
        place_.selected << keyOf(row);
    if (itemsExpandable()) {
        forEachRow(*model(), {}, [this](const QModelIndex& row) {
            if (isExpanded(row))
                place_.expanded << keyOf(row);
            return isExpanded(row);
        });
    }
}

void ItemView::restorePlace() {
    if (!keepsPlace_)
        return;
    const Place place = std::exchange(place_, {});
    QModelIndex current;
    QModelIndex top;
    QItemSelection selection;
    keptExpansion_ = false;
    if (!place.current.isEmpty() || !place.top.isEmpty() || !place.expanded.isEmpty()) {
        scheduleDelayedItemsLayout();
        forEachRow(*model(), {}, [&](const QModelIndex& row) {
            const QByteArray key = keyOf(row);
            current = !key.isEmpty() && key == place.current ? row : current;
            top = !key.isEmpty() && key == place.top ? row : top;
            if (place.selected.contains(key))
                selection.select(row, row);
            if (place.expanded.contains(key)) {
                expand(row);
                keptExpansion_ = true;
            }
            return place.expanded.contains(key);
        });
    }
    const int sideways = horizontalScrollBar()->value();
    setAutoScroll(false);
    selectionModel()->setCurrentIndex(current, QItemSelectionModel::NoUpdate);
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    setAutoScroll(true);
    if (top.isValid())
        scrollTo(top.siblingAtColumn(columns_.shown().value(0)), PositionAtTop);
    horizontalScrollBar()->setValue(sideways);
    isResetting_ = false;
}

void ItemView::setEmptyText(const QString& text) {
    emptyText_ = text;
    viewport()->update();
}

int ItemView::neededWidth(int column) const {
    const QVariant full = model()->headerData(column, Qt::Horizontal, FullTextRole);
    const QString title = (full.isValid() ? full : model()->headerData(column, Qt::Horizontal)).toString();
    const int arrow = isSortingEnabled() ? fontMetrics().horizontalAdvance(" ↑") : 0;
    return std::max(sizeHintForColumn(column),
                    isHeaderHidden() ? 0 : fontMetrics().horizontalAdvance(title) + arrow + 2 * cellPadding + 2);
}

void ItemView::fitColumns(int stretched, int widest, const QList<int>& optional) {
    // Measuring lays every row out, so it waits until someone looks.
    if (!isVisible()) {
        pendingFit_ = [=, this] { fitColumns(stretched, widest, optional); };
        return;
    }
    ColumnLayout::Fit fit{.stretched = stretched, .optional = optional};
    for (int column = 0; column < model()->columnCount(); ++column)
        fit.widths << std::min(widest, neededWidth(column));
    fit.leastWidth = fit.widths.value(stretched);
    columns_.apply(std::move(fit));
}

int ItemView::heightOfRows(int count) const {
    return (isHeaderHidden() ? 0 : header()->sizeHint().height()) + count * std::max(sizeHintForRow(0), 0);
}

QModelIndexList ItemView::rowsInView() const {
    const int count = viewport()->height() / std::max(1, fontMetrics().height());
    QModelIndexList rows;
    for (QModelIndex row = indexAt({1, 1}); row.isValid() && rows.size() < count; row = indexBelow(row))
        rows << row.siblingAtColumn(0);
    return rows;
}

bool ItemView::isLit(const QModelIndex& row) const {
    return row.siblingAtColumn(0) == hovered_;
}

void ItemView::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const QRect row(0, option.rect.top(), viewport()->width(), option.rect.height());
    if (selectionModel()->isSelected(index))
        painter->fillRect(row, look().accentSoft);
    else if (isLit(index))
        painter->fillRect(row, withAlpha(look().faint, 0.09));
    QTreeView::drawRow(painter, option, index);
}

bool ItemView::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::MouseMove || event->type() == QEvent::Leave) {
        const bool isInside = event->type() == QEvent::MouseMove;
        const QModelIndex row =
            isInside ? indexAt(static_cast<QMouseEvent*>(event)->pos()).siblingAtColumn(0) : QModelIndex();
        if (row != hovered_) {
            hovered_ = row;
            viewport()->update();
        }
    }
    return QTreeView::viewportEvent(event);
}

void ItemView::resizeEvent(QResizeEvent* event) {
    QTreeView::resizeEvent(event);
    columns_.arrange();
}

std::string ItemView::currentKey() const {
    return rowKey(currentIndex());
}

QModelIndex ItemView::findKey(const std::string& key) const {
    if (key.empty() || model()->rowCount() == 0)
        return {};
    return model()
        ->match(model()->index(0, 0), KeyRole, QByteArray::fromStdString(key), 1, Qt::MatchExactly | Qt::MatchRecursive)
        .value(0);
}

QModelIndexList ItemView::selectedRows() const {
    QModelIndexList rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            rows << model()->index(row, 0, range.parent());
    }
    std::sort(rows.begin(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    return rows;
}

void ItemView::selectRow(const QModelIndex& index) {
    const int sideways = horizontalScrollBar()->value();
    const QModelIndex cell = index.siblingAtColumn(columns_.shown().value(0));
    selectionModel()->setCurrentIndex(cell, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollTo(cell);
    horizontalScrollBar()->setValue(sideways);
}

void ItemView::selectFirstMatch() {
    QModelIndex row = model()->index(0, 0);
    while (keys_ == Keys::Names && row.isValid() && model()->hasChildren(row))
        row = model()->index(0, 0, row);
    selectRow(row);
}

void ItemView::onCurrentRow(QObject* receiver, const std::function<void(const QModelIndex&)>& action) {
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, receiver,
            [this, action](const QModelIndex& index) {
                if (!isResetting_)
                    action(index);
            });
}

void ItemView::askToExport() {
    cairn::askToExport(*this, tableAsCsv(*model(), columns_.shown()));
}

void ItemView::showEvent(QShowEvent* event) {
    QTreeView::showEvent(event);
    if (const auto fit = std::exchange(pendingFit_, {}))
        fit();
}

void ItemView::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (model()->rowCount() == 0) {
        QPainter painter(viewport());
        painter.setPen(look().faint);
        painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, emptyText_);
    }
}

void ItemView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy))
        copyText(rowsAsText(selectedRows(), columns_.shown()));
    else
        QTreeView::keyPressEvent(event);
}

void ItemView::contextMenuEvent(QContextMenuEvent* event) {
    if (model()->rowCount() == 0)
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->addSeparator();
    const auto addCopy = [&](const QString& title, const QString& text) {
        if (!text.isEmpty())
            menu->addAction(title, [text] { copyText(text); });
    };
    if (const std::string path = currentKey(); keys_ == Keys::Paths && !path.empty()) {
        menu->addAction(tr("Show in File &Manager"), [path] { showInFileManager(path); });
        addCopy(tr("Copy &Path"), QFile::decodeName(keyOf(currentIndex())));
    }
    addCopy(tr("&Copy Cell"), currentIndex().data().toString());
    addCopy(tr("Copy &Rows"), rowsAsText(selectedRows(), columns_.shown()));
    menu->addAction(tr("E&xport Table as CSV…"), this, &ItemView::askToExport);
    if (!isHeaderHidden())
        menu->addAction(tr("C&olumns…"), header(), [this] { Q_EMIT header()->customContextMenuRequested({}); });
    menu->popup(event->globalPos());
}

} // namespace cairn
