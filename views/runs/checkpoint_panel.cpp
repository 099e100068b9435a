#include "views/runs/checkpoint_panel.h"

#include "core/runs/ranking/ranking.h"
#include "core/runs/summary.h"
#include "model/shell/qt_text.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTabWidget>

namespace cairn {
namespace {

/// Where the checkpoint that stands for a run is only a guess, the subject's remarks say why.
Subject subjectOf(const RunPtr& run) {
    if (!run->dumps.empty())
        return {run};
    try {
        return {run, chooseWithin(run).checkpoint};
    } catch (const Error& error) {
        return {run, mostNotableOf(*run), {error.what()}};
    }
}

} // namespace

CheckpointPanel::CheckpointPanel(Workspace& workspace)
    : leaderboard_(workspace.leaderboard), checkpoints_(workspace.session), sortedRuns_(leaderboard_, INT_MAX),
      sortedCheckpoints_(checkpoints_, CheckpointModel::ScoreColumn), filteredDumps_(dumps_, dumps_.columnCount()),
      summary_(elidedLabel("run summary")), filter_(filterEdit(tr("Filter checkpoints"), sortedCheckpoints_)),
      tabs_(new QTabWidget), board_(new ItemView(sortedRuns_, tr("Leaderboard"))),
      table_(new ItemView(sortedCheckpoints_, tr("Checkpoints"))),
      dumpTree_(new ItemView(filteredDumps_, tr("Dumps"))) {
    setName(*tabs_, tr("Contents"));
    tabs_->setDocumentMode(true);
    tabs_->tabBar()->hide();
    for (ItemView* view : {board_, table_, dumpTree_}) {
        tabs_->addTab(view, view->objectName());
        view->keepPlaceOnReset();
    }
    for (ItemView* view : {board_, table_}) {
        view->makeSortable();
        view->setSelectionMode(QAbstractItemView::ExtendedSelection);
    }
    board_->setEmptyText(tr("No run matches the filter."));
    filter_->setPlaceholderText(tr("Filter"));
    filter_->setMaximumWidth(160);

    QBoxLayout* layout = panelLayout(*this);
    layout->addLayout(controlRow({summary_, filter_}, summary_));
    layout->addWidget(tabs_, 1);
    connectViews();
    refresh();
}

CheckpointPanel::~CheckpointPanel() {
    // The views refer to this object's models, which would otherwise go first.
    tabs_->blockSignals(true);
    delete tabs_;
}

void CheckpointPanel::connectViews() {
    for (SortFilterModel* model : {&filteredDumps_, &sortedRuns_})
        connect(filter_, &QLineEdit::textChanged, model, &SortFilterModel::setFilter);
    connect(&checkpoints_, &CheckpointModel::dataChanged, this, [this] { fitTable(); });
    connect(&sortedRuns_, &SortFilterModel::modelReset, this, [this] {
        board_->fitColumns(200);
        announceRuns();
    });
    connect(&sortedRuns_, &SortFilterModel::dataChanged, this, [this] { board_->fitColumns(200); });
    connect(tabs_, &QTabWidget::tabBarClicked, this, [this] { isTabChosen_ = true; });
    table_->onCurrentRow(this, [this](const QModelIndex& index) {
        followsDump_ = followsDump_ && !index.isValid();
        if (index.isValid())
            Q_EMIT checkpointSelected(rowAt(index).run, *rowAt(index).checkpoint);
    });
    dumpTree_->onCurrentRow(this, [this](const QModelIndex&) { followsDump_ = announceDump(true) || followsDump_; });
    board_->onCurrentRow(this, [this](const QModelIndex& index) {
        const RunPtr run = runAt(index);
        if (const Checkpoint* notable = run ? mostNotableOf(*run) : nullptr)
            select(notable->path, false);
    });
    connect(board_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        if (!board_->isResetting())
            announceRuns();
    });
    connect(board_, &ItemView::activated, this, [this](const QModelIndex& index) {
        isTabChosen_ = true;
        tabs_->setCurrentIndex(runAt(index)->checkpoints.empty() ? DumpsTab : CheckpointsTab);
    });
}

const CheckpointModel::Row& CheckpointPanel::rowAt(const QModelIndex& index) const {
    return checkpoints_.row(sortedCheckpoints_.mapToSource(index).row());
}

RunPtr CheckpointPanel::runAt(const QModelIndex& index) const {
    const std::string path = rowKey(index);
    const auto found = std::ranges::find_if(runs_, [&](const RunPtr& run) { return run->path == path; });
    return found == runs_.end() ? nullptr : *found;
}

void CheckpointPanel::fitTable() {
    table_->fitColumns(runs_.size() < 2 ? 260 : 195, {{CheckpointModel::RunColumn, 140}});
}

bool CheckpointPanel::announceDump(bool byUser) {
    const auto [run, dump] = dumps_.dumpAt(filteredDumps_.mapToSource(dumpTree_->currentIndex()));
    if (dump != nullptr)
        Q_EMIT dumpSelected(run, *dump, byUser);
    return dump != nullptr;
}

void CheckpointPanel::announceRuns() {
    std::set<std::string> paths;
    for (const QModelIndex& row : board_->selectedRows())
        paths.insert(rowKey(row));
    Q_EMIT runsSelected(paths);
}

void CheckpointPanel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    // A run that turns up later must not take the table away.
    isTabChosen_ = isTabChosen_ || !runs_.empty();
    runs_ = std::move(runs);
    if (std::exchange(folder_, folder) != folder) {
        isTabChosen_ = false;
        board_->selectionModel()->clear();
    }
    checkpoints_.reset(runs_, folder);
    refresh();
}

void CheckpointPanel::put(const RunPtr& run) {
    if (!runs_.empty() && runs_.back()->path == run->path) {
        const RunPtr old = std::exchange(runs_.back(), run);
        // Only a reset keeps a selection among the rows that go.
        if (table_->currentIndex().isValid() && rowAt(table_->currentIndex()).run == old)
            return checkpoints_.reset(runs_, folder_);
        checkpoints_.removeLast(*old);
    } else {
        runs_.push_back(run);
    }
    checkpoints_.append(run);
}

void CheckpointPanel::showTabs() {
    const std::array isNeeded{runs_.size() > 1, checkpoints_.rowCount() > 0 || dumps_.rowCount() == 0,
                              dumps_.rowCount() > 0};
    const int chosen = tabs_->currentIndex();
    for (int tab = 0; tab < tabs_->count(); ++tab)
        tabs_->setTabVisible(tab, isNeeded.at(tab));
    const auto first = static_cast<int>(std::ranges::find(isNeeded, true) - isNeeded.begin());
    tabs_->setCurrentIndex(isTabChosen_ && isNeeded.at(chosen) ? chosen : first);
    tabs_->tabBar()->setVisible(std::ranges::count(isNeeded, true) > 1);
}

void CheckpointPanel::refresh() {
    if (dumps_.setRuns(runs_, folder_)) {
        // Most rows are closed, so their contents do not tell.
        dumpTree_->columns().apply([this](int column) {
            constexpr std::array samples{"layers.00.self_attn.out_proj.weight_scale_0x0.pt",
                                         "generate_weights",
                                         "bfloat16",
                                         "0000 × 0000",
                                         "000.0 MB",
                                         "1 problem"};
            return fontMetrics().horizontalAdvance(samples.at(column)) + 14;
        });
    }
    leaderboard_.setRuns(runs_, folder_);
    showTabs();
    table_->columns().setNeeded(CheckpointModel::RunColumn, runs_.size() > 1);
    table_->columns().setNeeded(CheckpointModel::ScoreColumn, monitorsOf(runs_).size() > 1);
    fitTable();
    summary_->setText(toQt(summarize(runs_)));
}

bool CheckpointPanel::select(const std::string& path, bool turnsToIt) {
    const QModelIndex source = checkpoints_.index(checkpoints_.rowOf(path), 0);
    if (turnsToIt && source.isValid() && !sortedCheckpoints_.mapFromSource(source).isValid())
        filter_->clear();
    ItemView* view = source.isValid() ? table_ : dumpTree_;
    const QModelIndex index = source.isValid() ? sortedCheckpoints_.mapFromSource(source) : dumpTree_->findKey(path);
    if (!index.isValid())
        return false;
    if (turnsToIt) {
        isTabChosen_ = true;
        tabs_->setCurrentWidget(view);
    }
    const bool isThere = view->currentIndex().siblingAtColumn(0) == index;
    view->selectRow(index);
    followsDump_ = view == dumpTree_;
    if (isThere && followsDump_)
        announceDump(true);
    else if (isThere)
        announce();
    return true;
}

bool CheckpointPanel::announce() {
    if (followsDump_ && announceDump(false))
        return true;
    if (const QModelIndex current = table_->currentIndex(); current.isValid()) {
        Q_EMIT checkpointSelected(rowAt(current).run, *rowAt(current).checkpoint);
        return true;
    }
    return std::ranges::any_of(rankRuns(runs_), [this](const Standing& standing) {
        const Checkpoint* notable = mostNotableOf(*standing.run);
        return notable != nullptr && select(notable->path, false);
    });
}

void CheckpointPanel::step(int rows) {
    if (const QModelIndex next = sortedCheckpoints_.index(table_->currentIndex().row() + rows, 0); next.isValid())
        select(rowAt(next).checkpoint->path);
}

std::vector<Subject> CheckpointPanel::selection() const {
    std::vector<Subject> selected;
    if (tabs_->currentWidget() == board_) {
        for (const QModelIndex& index : board_->selectedRows()) {
            if (const RunPtr run = runAt(index))
                selected.push_back(subjectOf(run));
        }
    }
    if (tabs_->currentWidget() == dumpTree_ && dumps_.runs().size() == 1)
        selected.push_back({dumps_.runs().front()});
    if (!selected.empty())
        return selected;
    for (const QModelIndex& index : table_->selectedRows())
        selected.push_back({rowAt(index).run, rowAt(index).checkpoint});
    return selected;
}

void CheckpointPanel::addRowActions(const QList<QAction*>& actions) {
    table_->addActions(actions);
    board_->addActions(actions);
}

void CheckpointPanel::focusFilter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
}

void CheckpointPanel::setEmptyText(const QString& text) {
    table_->setEmptyText(text);
}

} // namespace cairn
