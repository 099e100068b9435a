#include "views/checkpoint_panel.h"

#include "core/runs/ranking.h"
#include "core/runs/summary.h"
#include "model/outlines.h"
#include "model/qt_text.h"
#include "views/item_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTabWidget>

namespace cairn {

CheckpointPanel::CheckpointPanel(const Session& session)
    : checkpoints_(session), dumps_({tr("Layer"), tr("Kind"), tr("Type"), tr("Shape"), tr("Size"), tr("Problem")}),
      sortedCheckpoints_(checkpoints_, CheckpointModel::ScoreColumn), filteredDumps_(dumps_, dumps_.columnCount()),
      summary_(plainLabel("run summary", false)), filter_(filterEdit(tr("Filter checkpoints"), sortedCheckpoints_)),
      tabs_(new QTabWidget), table_(new ItemView(sortedCheckpoints_, tr("Checkpoints"))),
      dumpTree_(new ItemView(filteredDumps_, tr("Dumps"))) {
    table_->makeSortableTable();
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    setName(*tabs_, tr("Contents"));
    tabs_->setDocumentMode(true);
    tabs_->addTab(table_, tr("Checkpoints"));
    tabs_->addTab(dumpTree_, tr("Dumps"));
    filter_->setMaximumWidth(200);

    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(8, 4, 4, 4);
    heading->setSpacing(8);
    heading->addWidget(summary_, 1);
    heading->addWidget(filter_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(heading);
    layout->addWidget(tabs_, 1);

    connect(filter_, &QLineEdit::textChanged, &filteredDumps_, &SortFilterModel::setFilter);
    connect(&checkpoints_, &CheckpointModel::dataChanged, this, [this] { fitTable(); });
    table_->onCurrentRow(this, [this](const QModelIndex& index) {
        if (index.isValid() && !isReplacing_) {
            const CheckpointModel::Row& row = checkpoints_.row(sortedCheckpoints_.mapToSource(index).row());
            Q_EMIT checkpointSelected(row.run, *row.checkpoint);
        }
    });
    dumpTree_->onCurrentRow(this, [this](const QModelIndex&) { announceDump(); });
    refresh();
}

void CheckpointPanel::fitTable() {
    table_->fitColumns(runs_.size() < 2 ? 260 : 195);
    table_->setColumnWidth(CheckpointModel::RunColumn, std::min(table_->columnWidth(CheckpointModel::RunColumn), 140));
}

void CheckpointPanel::announceDump() {
    const std::string path = dumpTree_->currentKey();
    for (const RunPtr& run : runs_) {
        if (const auto dump = std::ranges::find(run->dumps, path, &Dump::path); dump != run->dumps.end())
            return Q_EMIT dumpSelected(run, *dump);
    }
}

void CheckpointPanel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    runs_ = std::move(runs);
    folder_ = folder;
    checkpoints_.reset(runs_, folder);
    dumpsAreStale_ = true;
    refresh();
    tabs_->setCurrentIndex(checkpoints_.rowCount() == 0 && dumps_.rowCount() > 0 ? 1 : 0);
}

void CheckpointPanel::put(const RunPtr& run) {
    const bool replaces = !runs_.empty() && runs_.back()->path == run->path;
    (replaces ? runs_.back() : runs_.emplace_back()) = run;
    dumpsAreStale_ = dumpsAreStale_ || !run->dumps.empty();
    const std::string selected = table_->currentKey();
    isReplacing_ = true;
    checkpoints_.put(run);
    const bool wasReplaced = replaces && run->find(selected) != nullptr;
    if (wasReplaced)
        table_->setCurrentIndex({});
    isReplacing_ = false;
    if (wasReplaced)
        select(selected);
}

void CheckpointPanel::refresh() {
    if (std::exchange(dumpsAreStale_, false)) {
        dumps_.setOutline(dumpOutline(runs_, folder_));
        dumpTree_->fitColumns();
        dumpTree_->setColumnWidth(0, std::max(dumpTree_->columnWidth(0), 280));
        for (const int column : {1, 2, 3})
            dumpTree_->setColumnWidth(
                column, fontMetrics().horizontalAdvance(column == 1 ? "generate_weights__" : "000 × 000_"));
    }
    const bool hasDumps = dumps_.rowCount() > 0;
    const bool hasCheckpoints = checkpoints_.rowCount() > 0;
    tabs_->tabBar()->setVisible(hasDumps && hasCheckpoints);
    if (hasDumps != hasCheckpoints)
        tabs_->setCurrentIndex(hasDumps ? 1 : 0);
    else if (table_->currentIndex().isValid() || !dumpTree_->currentIndex().isValid())
        tabs_->setCurrentIndex(0);
    table_->setColumnHidden(CheckpointModel::RunColumn, runs_.size() < 2);
    table_->setColumnHidden(CheckpointModel::ScoreColumn, monitorsOf(runs_).size() < 2);
    fitTable();
    const QString summary = toQt(summarize(runs_));
    summary_->setText(summary);
    summary_->setToolTip(plainTooltip(summary));
}

bool CheckpointPanel::select(const std::string& path) {
    const auto findDump = [&] {
        return filteredDumps_
            .match(filteredDumps_.index(0, 0), KeyRole, QByteArray::fromStdString(path), 1,
                   Qt::MatchExactly | Qt::MatchRecursive)
            .value(0);
    };
    const QModelIndex source = checkpoints_.index(checkpoints_.rowOf(path), CheckpointModel::NameColumn);
    if (source.isValid() && !sortedCheckpoints_.mapFromSource(source).isValid())
        filter_->clear();
    ItemView* view = source.isValid() ? table_ : dumpTree_;
    const QModelIndex index = source.isValid() ? sortedCheckpoints_.mapFromSource(source)
                              : path.empty()   ? QModelIndex()
                                               : findDump();
    if (!index.isValid())
        return false;
    tabs_->setCurrentWidget(view);
    view->selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    view->scrollTo(index.siblingAtColumn(view->isColumnHidden(0) ? 1 : 0));
    return true;
}

void CheckpointPanel::selectDefault() {
    if (table_->currentIndex().isValid() || dumpTree_->currentIndex().isValid() || !filter_->text().isEmpty())
        return;
    for (const RunPtr& run : runs_) {
        if (const Checkpoint* checkpoint = mostNotableOf(*run); checkpoint != nullptr && select(checkpoint->path))
            return;
    }
}

std::vector<Selected> CheckpointPanel::selection() const {
    QModelIndexList rows = table_->selectionModel()->selectedRows(CheckpointModel::NameColumn);
    std::ranges::sort(rows, {}, &QModelIndex::row);
    std::vector<Selected> selected;
    for (const QModelIndex& index : rows) {
        const CheckpointModel::Row& row = checkpoints_.row(sortedCheckpoints_.mapToSource(index).row());
        selected.push_back({row.run, row.checkpoint});
    }
    return selected;
}

void CheckpointPanel::addRowActions(const QList<QAction*>& actions) {
    table_->addActions(actions);
}

void CheckpointPanel::focusFilter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
}

void CheckpointPanel::setEmptyText(const QString& text) {
    table_->setEmptyText(text);
}

} // namespace cairn
