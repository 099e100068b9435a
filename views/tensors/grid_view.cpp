#include "views/tensors/grid_view.h"

#include "model/shell/table_text.h"
#include "views/shell/desktop.h"
#include "views/widgets/cell_delegate.h"
#include "views/widgets/widgets.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>

#include <numeric>

namespace cairn {
namespace {

/// The value grid reads only the cells that are in view.
constexpr int mostCopied = 128;

QList<int> numbersFrom(int first, int count) {
    QList<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

} // namespace

GridView::GridView(QAbstractItemModel& model, const QString& name) {
    setName(*this, name);
    QTableView::setModel(&model);
    setItemDelegate(new CellDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setTabKeyNavigation(false);
    setSelectionMode(ContiguousSelection);
    setWordWrap(false);
    horizontalHeader()->setHighlightSections(false);
    verticalHeader()->setHighlightSections(false);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 10);
}

void GridView::askToExport() {
    cairn::askToExport(*this, tableAsCsv(*model(), numbersFrom(0, model()->columnCount()), true));
}

void GridView::copySelection() const {
    const QItemSelectionRange range = selectionModel()->selection().value(0);
    if (!range.isValid())
        return;
    QModelIndexList rows;
    for (const int row :
         numbersFrom(range.top(), offersExport_ ? range.height() : std::min(range.height(), mostCopied)))
        rows << model()->index(row, 0);
    copyText(rowsAsText(
        rows, numbersFrom(range.left(), offersExport_ ? range.width() : std::min(range.width(), mostCopied))));
}

void GridView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy))
        copySelection();
    else
        QTableView::keyPressEvent(event);
}

void GridView::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Copy"), this, &GridView::copySelection);
    if (offersExport_)
        menu->addAction(tr("E&xport Table as CSV…"), this, &GridView::askToExport);
    menu->popup(event->globalPos());
}

} // namespace cairn
