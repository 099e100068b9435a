#include "views/shell/browser.h"

#include "views/runs/checkpoint_panel.h"
#include "views/runs/inspector.h"
#include "views/widgets/item_view.h"

#include <QApplication>
#include <QHeaderView>

namespace cairn {

Browser::Browser(Workspace& workspace)
    : workspace_(workspace), runTree_(new ItemView(runs_, tr("Runs"))), checkpoints_(new CheckpointPanel(workspace)),
      details_(new DetailPane(workspace)), centre_(new QSplitter(Qt::Vertical)),
      inspector_(new Inspector(workspace.inspection)) {
    runTree_->header()->setStretchLastSection(false);
    runTree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    runTree_->setColumnWidth(1, fontMetrics().horizontalAdvance("000.0 MB") + 12);
    runTree_->setIndentation(12);
    runTree_->setTextElideMode(Qt::ElideRight);

    setObjectName("panes");
    centre_->setObjectName("centre");
    centre_->addWidget(checkpoints_);
    centre_->addWidget(details_);
    centre_->setChildrenCollapsible(false);
    addWidget(runTree_);
    addWidget(centre_);
    addWidget(inspector_);
    setStretchFactor(1, 1);
    resetLayout();

    // Once the user has moved a splitter, it is the user's.
    connect(centre_, &QSplitter::splitterMoved, this, [this] { hasGrownDetails_ = true; });
    connect(this, &QSplitter::splitterMoved, this, [this] { hasGrownInspector_ = true; });
    connect(details_, &QTabWidget::currentChanged, this, &Browser::arrangePanes);
    connect(inspector_, &QTabWidget::currentChanged, this, &Browser::arrangePanes);
    refreshTimer_.setSingleShot(true);
    connect(&refreshTimer_, &QTimer::timeout, this, &Browser::refreshNextPart);
    connectSession();
    connectSelection();
}

Browser::~Browser() {
    // The views refer to this object's models, which would otherwise go first.
    for (QObject* source :
         std::initializer_list<QObject*>{checkpoints_, details_, inspector_, runTree_->selectionModel()})
        source->disconnect(this);
    qDeleteAll(std::initializer_list<QWidget*>{runTree_, centre_, inspector_});
}

void Browser::connectSession() {
    const Session& session = workspace_.session;
    connect(&session, &Session::opened, this, &Browser::startOver);
    connect(&session, &Session::runFound, this, &Browser::addRun);
    connect(&session, &Session::runsChanged, this, &Browser::applyChanges);
    connect(&session.scanLane(), &JobLane::busyChanged, this, [this](bool busy) {
        checkpoints_->setEmptyText(busy ? tr("Looking for checkpoints…")
                                        : tr("No checkpoints to show. New ones appear here as they are saved; Ctrl+O "
                                             "opens another folder."));
        if (busy)
            return refresh();
        restoreSelection();
        refreshInTurns(1);
    });
}

void Browser::connectSelection() {
    runTree_->onCurrentRow(this, [this](const QModelIndex&) { showFolder(); });
    connect(checkpoints_, &CheckpointPanel::checkpointSelected, this,
            [this](const RunPtr& run, const Checkpoint& checkpoint) {
                workspace_.inspection.select(run, checkpoint);
                details_->follow(run, &checkpoint);
            });
    connect(checkpoints_, &CheckpointPanel::dumpSelected, this,
            [this](const RunPtr& run, const Dump& dump, bool byUser) {
                workspace_.inspection.select(run, asCheckpoint(dump));
                details_->follow(run, nullptr);
                if (byUser)
                    showDetail(DetailPane::TensorTab);
            });
    connect(checkpoints_, &CheckpointPanel::runsSelected, details_, &DetailPane::showOnly);
    connect(inspector_, &Inspector::tensorChosen, this, [this](const std::optional<ShownTensor>& tensor, bool byUser) {
        if (tensor != workspace_.preview.tensor())
            workspace_.preview.show(tensor);
        if (byUser)
            showDetail(DetailPane::TensorTab);
    });
    connect(inspector_, &Inspector::checkpointChosen, this, &Browser::reveal);
    connect(details_, &DetailPane::pathChosen, this, &Browser::reveal);
    connect(details_, &DetailPane::tensorChosen, this, [this](const std::string& name, bool opens) {
        inspector_->chooseTensor(name);
        if (opens)
            showDetail(DetailPane::TensorTab);
    });
}

std::string Browser::folder() const {
    return runTree_->currentKey();
}

void Browser::startOver() {
    const bool isRescan = std::exchange(roots_, workspace_.session.roots()) == workspace_.session.roots();
    const Checkpoint* inspected = workspace_.inspection.checkpoint();
    folderBeforeRescan_ = isRescan ? folder() : "";
    checkpointBeforeRescan_ = isRescan && inspected != nullptr ? inspected->path : "";
    runs_.reset(roots_);
    details_->forgetFindings();
    workspace_.comparison.clear();
    showFolder();
    if (!isRescan)
        details_->setCurrentIndex(DetailPane::CurvesTab);
}

void Browser::restoreSelection() {
    if (const QModelIndex found = runTree_->findKey(std::exchange(folderBeforeRescan_, {})); found.isValid())
        runTree_->setCurrentIndex(found);
    checkpoints_->select(std::exchange(checkpointBeforeRescan_, {}), false);
}

void Browser::addRun(const RunPtr& run) {
    const QModelIndex index = runs_.put(run);
    QModelIndex top = index;
    bool isOnShow = index == runTree_->currentIndex().siblingAtColumn(0);
    for (; top.parent().isValid(); top = top.parent()) {
        isOnShow = isOnShow || top.parent() == runTree_->currentIndex().siblingAtColumn(0);
        if (runs_.rowCount(top.parent()) == 1)
            runTree_->expand(top.parent());
    }
    if (!runTree_->currentIndex().isValid()) {
        runTree_->setCurrentIndex(top);
    } else if (isOnShow) {
        checkpoints_->put(run);
        if (!refreshTimer_.isActive())
            refreshInTurns(250);
    }
}

void Browser::applyChanges(const RunChanges& changes) {
    for (const RunPtr& run : changes.changed)
        runs_.put(run);
    for (const std::string& path : changes.gone)
        runs_.remove(path);
    workspace_.comparison.notice(changes);
    runTree_->viewport()->update();
    if (!runTree_->currentIndex().isValid()) {
        runTree_->setCurrentIndex(runs_.index(0, 0));
        runTree_->expand(runs_.index(0, 0));
    } else if (runs_.runsUnder(runTree_->currentIndex()) != checkpoints_->runs()) {
        showFolder();
    }
}

void Browser::showFolder() {
    const QModelIndex index = runTree_->currentIndex();
    checkpoints_->setRuns(index.isValid() ? runs_.runsUnder(index) : std::vector<RunPtr>(), folder());
    refresh();
}

void Browser::refresh() {
    refreshTimer_.stop();
    for (const Part part : {Part::Tables, Part::Details, Part::Selection})
        refreshPart(part);
}

void Browser::refreshInTurns(int delayMs) {
    nextPart_ = Part::Tables;
    refreshTimer_.start(delayMs);
}

void Browser::refreshNextPart() {
    constexpr int pauseMs = 8;
    const Part part = nextPart_;
    refreshPart(part);
    if (part != Part::Selection) {
        nextPart_ = part == Part::Tables ? Part::Details : Part::Selection;
        refreshTimer_.start(pauseMs);
    }
}

void Browser::refreshPart(Part part) {
    // Which run leads is known only at the end of a scan.
    const bool isTooEarly = workspace_.session.scanLane().isBusy() && workspace_.inspection.checkpoint() == nullptr;
    if (part == Part::Tables) {
        runTree_->viewport()->update();
        checkpoints_->refresh();
    } else if (part == Part::Details) {
        details_->setRuns(checkpoints_->runs(), folder());
    } else if (!isTooEarly && !checkpoints_->announce()) {
        workspace_.inspection.clear();
    }
}

void Browser::reveal(const std::string& path) {
    // What is not under the selected folder is under the one that was opened.
    if (!path.empty() && !checkpoints_->select(path)) {
        QModelIndex top = runTree_->currentIndex();
        while (top.parent().isValid())
            top = top.parent();
        runTree_->setCurrentIndex(top);
        checkpoints_->select(path);
    }
}

void Browser::showDetail(DetailPane::Tab tab) {
    if (details_->isTabVisible(tab))
        details_->setCurrentIndex(tab);
}

/// Comparisons and quantization reports are not about one checkpoint, so they take the inspector's room.
void Browser::arrangePanes() {
    const int tab = details_->currentIndex();
    runTree_->setVisible(!isEnlarged_);
    checkpoints_->setVisible(!isEnlarged_);
    inspector_->setVisible(!isEnlarged_ && tab != DetailPane::CompareTab && tab != DetailPane::QuantizationTab);
    if (tab != DetailPane::CurvesTab && !std::exchange(hasGrownDetails_, true) &&
        details_->height() < 2 * centre_->height() / 3)
        centre_->setSizes({290, 710});
    if (inspector_->currentIndex() == Inspector::TensorsTab && !inspector_->isHidden() &&
        !std::exchange(hasGrownInspector_, true) && inspector_->width() < width() / 3)
        setSizes({width() * 15 / 100, width() * 48 / 100, width() * 37 / 100});
}

void Browser::setEnlarged(bool isEnlarged) {
    isEnlarged_ = isEnlarged;
    arrangePanes();
}

void Browser::resetLayout() {
    centre_->setSizes({420, 580});
    setSizes({230, std::max(width(), 1280) - 570, 340});
    hasGrownDetails_ = hasGrownInspector_ = false;
}

void Browser::focusFilter() {
    if (!inspector_->isAncestorOf(QApplication::focusWidget()) || !inspector_->focusFilter())
        checkpoints_->focusFilter();
}

void Browser::showInspectorTab(int tab) {
    if (inspector_->isHidden())
        showDetail(tab == Inspector::TensorsTab ? DetailPane::TensorTab : DetailPane::CurvesTab);
    inspector_->setCurrentIndex(tab);
    auto* view = inspector_->currentWidget()->findChild<QTreeView*>();
    (view != nullptr ? view : inspector_->currentWidget())->setFocus(Qt::ShortcutFocusReason);
}

} // namespace cairn
