#include "views/browser.h"

#include "model/outlines.h"
#include "views/checkpoint_panel.h"
#include "views/curve_panel.h"
#include "views/inspector.h"
#include "views/item_view.h"
#include "views/tensor_panel.h"

#include <QApplication>
#include <QHeaderView>

namespace cairn {

Browser::Browser(Session& session, Inspection& inspection, TensorPreview& preview)
    : session_(session), inspection_(inspection), preview_(preview), findings_({tr("Findings")}),
      runTree_(new ItemView(runs_, tr("Runs"))), checkpoints_(new CheckpointPanel(session)), curves_(new CurvePanel),
      findingsView_(new ItemView(findings_, tr("Findings"))), details_(new QTabWidget),
      centre_(new QSplitter(Qt::Vertical)), inspector_(new Inspector(inspection)) {
    runTree_->header()->setStretchLastSection(false);
    runTree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    runTree_->setColumnWidth(1, fontMetrics().horizontalAdvance("000.0 MB") + 12);
    runTree_->setIndentation(12);
    runTree_->setTextElideMode(Qt::ElideRight);
    findingsView_->setHeaderHidden(true);
    findingsView_->header()->setStretchLastSection(false);
    findingsView_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    findingsView_->setEmptyText(tr("Check (Ctrl+K) reads every byte of the selected runs, and reports truncation, "
                                   "wrong checksums, NaN and missing shards."));
    setName(*details_, tr("Details"));
    details_->setDocumentMode(true);
    details_->addTab(curves_, tr("Curves"));
    details_->addTab(new TensorPanel(preview), tr("Tensor"));
    details_->addTab(findingsView_, tr("Check"));

    centre_->addWidget(checkpoints_);
    centre_->addWidget(details_);
    centre_->setChildrenCollapsible(false);
    centre_->setSizes({1000, 1000});
    addWidget(runTree_);
    addWidget(centre_);
    addWidget(inspector_);
    setStretchFactor(1, 1);
    setSizes({240, 690, 350});
    refreshTimer_.setSingleShot(true);
    connect(&refreshTimer_, &QTimer::timeout, this, &Browser::refresh);
    connectSession();
    connectSelection();
}

Browser::~Browser() {
    // The views refer to this object's models, which would otherwise go first.
    qDeleteAll(std::initializer_list<QWidget*>{runTree_, centre_, inspector_});
}

void Browser::connectSession() {
    connect(&session_, &Session::opened, this, &Browser::startOver);
    connect(&session_, &Session::runFound, this, &Browser::addRun);
    connect(&session_.scanLane(), &JobLane::busyChanged, this, [this](bool busy) {
        checkpoints_->setEmptyText(busy ? tr("Looking for checkpoints…") : tr("No checkpoints to show."));
        if (!busy)
            restoreSelection();
        refresh();
    });
    connect(&session_, &Session::checked, this, [this](const std::vector<RunCheck>& checks) {
        findings_.setOutline(checkOutline(checks, runTree_->currentKey()));
        findingsView_->expandToDepth(0);
        showDetail(CheckTab);
    });
}

void Browser::connectSelection() {
    runTree_->onCurrentRow(this, [this](const QModelIndex& index) { showFolder(index); });
    connect(checkpoints_, &CheckpointPanel::checkpointSelected, this,
            [this](const RunPtr& run, const Checkpoint& checkpoint) {
                inspection_.select(run, checkpoint);
                curves_->follow(*run, checkpoint.path);
            });
    connect(checkpoints_, &CheckpointPanel::dumpSelected, this, [this](const RunPtr& run, const Dump& dump) {
        inspection_.select(run, asCheckpoint(dump));
        showDetail(TensorTab);
    });
    connect(inspector_, &Inspector::tensorChosen, this, [this](const TensorHandle& tensor, bool byUser) {
        if (tensor.named.tensor != preview_.tensor().named.tensor)
            preview_.show(tensor);
        if (byUser)
            showDetail(TensorTab);
    });
    connect(inspector_, &Inspector::currentChanged, this, [this](int tab) {
        if (tab == Inspector::TensorsTab && inspector_->width() < width() / 3)
            setSizes({width() * 14 / 100, width() * 47 / 100, width() * 39 / 100});
    });
    connect(inspector_, &Inspector::checkpointChosen, this, &Browser::reveal);
    connect(&curves_->plot(), &CurvePlot::checkpointClicked, this, &Browser::reveal);
    findingsView_->onCurrentRow(this, [this](const QModelIndex&) { reveal(findingsView_->currentKey()); });
}

void Browser::restoreSelection() {
    const auto folder = QByteArray::fromStdString(std::exchange(folderBeforeRescan_, {}));
    if (const auto found = runs_.match(runs_.index(0, 0), KeyRole, folder, 1, Qt::MatchExactly | Qt::MatchRecursive);
        !found.isEmpty())
        runTree_->setCurrentIndex(found.front());
    checkpoints_->select(std::exchange(checkpointBeforeRescan_, {}));
}

std::string Browser::folder() const {
    return runTree_->currentKey();
}

void Browser::addContextActions(const QList<QAction*>& forFolders, const QList<QAction*>& forCheckpoints) {
    runTree_->addActions(forFolders);
    checkpoints_->addRowActions(forCheckpoints);
}

void Browser::startOver() {
    const bool isRescan = std::exchange(roots_, session_.roots()) == session_.roots();
    folderBeforeRescan_ = isRescan ? folder() : "";
    checkpointBeforeRescan_ = isRescan && inspection_.checkpoint() != nullptr ? inspection_.checkpoint()->path : "";
    runs_.reset(session_.roots());
    findings_.setOutline({});
    showFolder({});
    details_->setCurrentIndex(CurvesTab);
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
            refreshTimer_.start(250);
    }
}

void Browser::showFolder(const QModelIndex& index) {
    const std::string selected = inspection_.checkpoint() != nullptr ? inspection_.checkpoint()->path : "";
    checkpoints_->setRuns(index.isValid() ? runs_.runsUnder(index) : std::vector<RunPtr>(), runTree_->currentKey());
    if (!checkpoints_->select(selected))
        inspection_.clear();
    refresh();
}

void Browser::refresh() {
    refreshTimer_.stop();
    checkpoints_->refresh();
    curves_->setRuns(checkpoints_->runs(), runTree_->currentKey());
    checkpoints_->selectDefault();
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

void Browser::showDetail(DetailTab tab) {
    // A tensor opens large. From then on the splitter is the user's.
    if (tab == TensorTab && details_->currentIndex() != TensorTab && details_->height() < 2 * centre_->height() / 3)
        centre_->setSizes({300, 700});
    details_->setCurrentIndex(tab);
}

void Browser::checkSelectedRuns() {
    if (!checkpoints_->runs().empty())
        session_.check(checkpoints_->runs());
}

void Browser::focusFilter() {
    if (!inspector_->isAncestorOf(QApplication::focusWidget()) || !inspector_->focusFilter())
        checkpoints_->focusFilter();
}

void Browser::showInspectorTab(int tab) {
    inspector_->setCurrentIndex(tab);
    auto* view = inspector_->currentWidget()->findChild<QTreeView*>();
    (view != nullptr ? view : inspector_->currentWidget())->setFocus(Qt::ShortcutFocusReason);
}

} // namespace cairn
