#include "views/tensors/tensor_list.h"

#include "model/runs/checkpoint_heading.h"
#include "model/tensors/glance_cells.h"
#include "views/shell/actions.h"
#include "views/widgets/cell_delegate.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTabBar>

namespace cairn {
namespace {

/// Of a larger model only the top starts open.
constexpr std::size_t mostOpenTensors = 400;
constexpr int widestName = 200;
constexpr int widestOther = 150;

} // namespace

TensorList::TensorList(Workspace& workspace, const Actions& actions)
    : workspace_(workspace), browser_(workspace.tensors), sorted_(new SortFilterModel(browser_.list, MeanColumn)),
      tensors_(new ItemView(sorted_, tr("Tensors"), ItemView::Keys::Names)),
      dumps_(new ItemView(browser_.dumps, tr("Dumps"))),
      scope_(segments(tr("Tensor scope"), {tr("Weights"), tr("Optimizer"), tr("Everything")})),
      grouped_(optionBox(tr("By module"), true)), controls_(makeControls()) {
    tensors_->makeSortable(false);
    dumps_->setRootIsDecorated(false);
    dumps_->setItemsExpandable(false);
    reading_.setSingleShot(true);
    connect(&reading_, &QTimer::timeout, this, &TensorList::readRowsInView);
    const auto readSoon = [this] { reading_.start(0); };
    for (ItemView* view : {tensors_, dumps_}) {
        column().addWidget(view, 1);
        view->keepPlaceOnReset();
        view->addActions({actions.copyTensorName, actions.copyPython});
        connect(view->verticalScrollBar(), &QScrollBar::valueChanged, this, readSoon);
        connect(view, &ItemView::expanded, this, readSoon);
        connect(view, &ItemView::collapsed, this, readSoon);
    }
    connect(&browser_.dumps, &DumpModel::modelReset, this, readSoon);
    connect(tensors_->header(), &QHeaderView::sortIndicatorChanged, this, readSoon);
    tensors_->onCurrentRow(this, [this](const QModelIndex& row) {
        if (const auto tensor = browser_.list.tensorAt(sorted_->mapToSource(row)); tensor && !isSyncing_)
            browser_.choose(tensor->info.name);
    });
    dumps_->onCurrentRow(this, [this](const QModelIndex& row) {
        if (row.isValid() && !isSyncing_)
            browser_.choose(rowKey(row));
    });
    connect(&browser_, &TensorBrowser::listed, this, &TensorList::showList);
    connect(&browser_, &TensorBrowser::chosenChanged, this, &TensorList::showChosen);
    connect(&workspace.navigation, &Navigation::tensorFilterChanged, this, &TensorList::applyFilter);
    connect(&workspace.inspection.lane(), &JobLane::busyChanged, this, [this] { tensors_->setEmptyText(whyEmpty()); });
    for (const JobLane* lane : {&browser_.list.lane(), &browser_.dumps.lane()})
        connect(lane, &JobLane::jobEnded, this, &TensorList::fit, Qt::QueuedConnection);
    applyFilter();
}

QWidget* TensorList::makeControls() {
    grouped_->setToolTip(tr("Untick it to sort all the tensors together"));
    connect(scope_, &QTabBar::currentChanged, this, [this](int scope) {
        browser_.list.setScope(static_cast<TensorScope>(scope));
        showList();
        if (!browser_.list.find(browser_.chosen()).isValid())
            browser_.choose({});
    });
    connect(grouped_, &QCheckBox::toggled, this, [this](bool isGrouped) {
        browser_.list.setGrouped(isGrouped);
        tensors_->setRootIsDecorated(isGrouped);
        showList();
    });
    return holderOf(controlRow({scope_, grouped_}));
}

void TensorList::showEvent(QShowEvent* /*event*/) {
    showList();
}

void TensorList::resizeEvent(QResizeEvent* /*event*/) {
    reading_.start(0);
}

void TensorList::applyFilter() {
    const QScopedValueRollback syncing(isSyncing_, true);
    const QString& text = workspace_.navigation.tensorFilter();
    sorted_->setFilter(text);
    browser_.dumps.setFilter(text);
    if (!text.isEmpty())
        tensors_->expandAll();
    showList();
}

QString TensorList::whyEmpty() const {
    if (workspace_.inspection.lane().isBusy() || workspace_.session.isScanning())
        return tr("Reading…");
    if (browser_.showsDumps() || browser_.list.tensorCount() > 0)
        return tr("No tensor matches the filter.");
    const CheckpointHeading heading = headingOf(workspace_.selection);
    return workspace_.selection.focusCheckpoint() != nullptr && heading.verdictTone != Tone::Bad
               ? tr("It holds no tensors.")
               : heading.verdict;
}

void TensorList::showList() {
    const bool showsDumps = browser_.showsDumps();
    const bool hadFocus = tensors_->hasFocus() || dumps_->hasFocus();
    tensors_->setHidden(showsDumps);
    dumps_->setVisible(showsDumps);
    setFocusProxy(&shownView());
    if (hadFocus)
        setFocus();
    scope_->setHidden(showsDumps ||
                      !(browser_.list.has(TensorScope::Weights) && browser_.list.has(TensorScope::Optimizer)));
    grouped_->setHidden(showsDumps);
    shownView().setEmptyText(whyEmpty());
    if (!tensors_->keptExpansion() && workspace_.navigation.tensorFilter().isEmpty())
        tensors_->expandToDepth(browser_.list.tensorCount() > mostOpenTensors ? 0 : INT_MAX);
    showChosen();
    fit();
    reading_.start(0);
}

void TensorList::showChosen() {
    const QScopedValueRollback syncing(isSyncing_, true);
    const std::string& key = browser_.chosen();
    const QModelIndex row =
        browser_.showsDumps() ? browser_.dumps.find(key) : sorted_->mapFromSource(browser_.list.find(key));
    if (row != shownView().currentIndex().siblingAtColumn(0) || shownView().selectedRows().isEmpty())
        shownView().selectRow(row);
}

void TensorList::readRowsInView() {
    if (!isVisible())
        return;
    QModelIndexList rows = shownView().rowsInView();
    if (browser_.showsDumps())
        return browser_.dumps.read(rows);
    for (QModelIndex& row : rows)
        row = sorted_->mapToSource(row);
    browser_.list.read(rows, showsStatistics(sorted_->sortColumn()));
}

void TensorList::fit() {
    ItemView& view = shownView();
    if (!view.isVisible())
        return;
    ColumnLayout::Fit fit{.optional = {FileColumn, ElementsColumn, ZerosColumn, InfColumn, NanColumn, TypeColumn,
                                       MinColumn, MeanColumn, MaxColumn}};
    const int number = fontMetrics().horizontalAdvance("-0.0e-0") + 2 * cellPadding;
    for (int column = 0; column < view.model()->columnCount(); ++column) {
        // Figures have their room before they are read, so that the columns do not jump.
        const int least = column >= MeanColumn && column <= MaxColumn ? number : 0;
        fit.widths << std::clamp(view.neededWidth(column), least, column == NameColumn ? widestName : widestOther);
    }
    fit.leastWidth = fit.widths.front();
    fit.optional.removeIf([&](int column) { return column >= fit.widths.size(); });
    view.columns().apply(std::move(fit));
}

} // namespace cairn
