#include "views/item_view.h"

#include "model/sort_filter_model.h"
#include "views/cell_delegate.h"
#include "views/theme.h"

#include <QClipboard>
#include <QFile>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>

namespace cairn {

ItemView::ItemView(QAbstractItemModel& model, const QString& name) {
    setName(*this, name);
    QTreeView::setModel(&model);
    setItemDelegate(new CellDelegate(this));
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setTextElideMode(Qt::ElideMiddle);
    setFrameShape(QFrame::NoFrame);
    setIndentation(16);
    setHorizontalScrollMode(ScrollPerPixel);
    header()->setResizeContentsPrecision(100);
}

void ItemView::makeSortableTable() {
    setRootIsDecorated(false);
    setAlternatingRowColors(true);
    header()->setStretchLastSection(false);
    header()->setSortIndicator(-1, Qt::AscendingOrder);
    header()->setSortIndicatorClearable(true);
    setSortingEnabled(true);
}

void ItemView::setEmptyText(const QString& text) {
    emptyText_ = text;
    viewport()->update();
}

void ItemView::fitColumns(int widest) {
    for (int column = 0; column < header()->count(); ++column) {
        // Headers ask for room for a sort arrow, which costs a narrow table whole columns.
        const int title = fontMetrics().horizontalAdvance(model()->headerData(column, Qt::Horizontal).toString()) + 18;
        setColumnWidth(column, std::min(widest, std::max(sizeHintForColumn(column), title)));
    }
}

std::string ItemView::currentKey() const {
    return currentIndex().data(KeyRole).toByteArray().toStdString();
}

void ItemView::onCurrentRow(QObject* receiver, const std::function<void(const QModelIndex&)>& action) {
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, receiver, action);
}

void ItemView::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (model()->rowCount() == 0) {
        QPainter painter(viewport());
        painter.setPen(toneColor(Tone::Faint, palette()));
        painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, emptyText_);
    }
}

QString ItemView::currentRowText() const {
    QStringList cells;
    for (int column = 0; column < header()->count(); ++column) {
        QString cell = currentIndex().siblingAtColumn(column).data().toString();
        // Rows get pasted into spreadsheets.
        bool isNumber = false;
        cell.toDouble(&isNumber);
        if (!isNumber && !cell.isEmpty() && QStringLiteral("=+-@").contains(cell.front()))
            cell.prepend('\'');
        if (!isColumnHidden(column))
            cells << cell;
    }
    return cells.join('\t');
}

void ItemView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy) && currentIndex().isValid())
        QGuiApplication::clipboard()->setText(currentRowText());
    else
        QTreeView::keyPressEvent(event);
}

void ItemView::contextMenuEvent(QContextMenuEvent* event) {
    if (!currentIndex().isValid())
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->addSeparator();
    const auto addCopy = [&](const QString& title, const QString& text) {
        if (!text.isEmpty())
            menu->addAction(title, [text] { QGuiApplication::clipboard()->setText(text); });
    };
    addCopy(tr("Copy &Path"), QFile::decodeName(currentIndex().data(KeyRole).toByteArray()));
    addCopy(tr("&Copy Cell"), currentIndex().data().toString());
    addCopy(tr("Copy &Row"), currentRowText());
    menu->popup(event->globalPos());
}

QLabel* plainLabel(const QString& name, bool wraps) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(wraps);
    // Long text from a file must not widen the window.
    label->setMinimumWidth(1);
    return label;
}

void setTone(QLabel& label, Tone tone) {
    QPalette palette = label.palette();
    palette.setColor(QPalette::WindowText, toneColor(tone, palette));
    label.setPalette(palette);
}

QLineEdit* filterEdit(const QString& name, SortFilterModel& model) {
    auto* edit = new QLineEdit;
    setName(*edit, name);
    edit->setPlaceholderText(name);
    edit->setClearButtonEnabled(true);
    QObject::connect(edit, &QLineEdit::textChanged, &model, &SortFilterModel::setFilter);
    return edit;
}

void setName(QWidget& widget, const QString& name) {
    widget.setObjectName(name);
    widget.setAccessibleName(name);
}

} // namespace cairn
