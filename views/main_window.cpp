#include "views/main_window.h"

#include "core/io/path.h"
#include "core/io/process.h"
#include "core/runs/summary.h"
#include "model/qt_text.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/browser.h"
#include "views/checkpoint_panel.h"
#include "views/output_dialog.h"
#include "views/prune_dialog.h"
#include "views/start_page.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QDropEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QStackedWidget>
#include <QToolBar>

namespace cairn {
namespace {

std::vector<std::string> localPaths(const QList<QUrl>& urls) {
    std::vector<std::string> paths;
    for (const QUrl& url : urls) {
        if (url.isLocalFile())
            paths.push_back(QFile::encodeName(url.toLocalFile()).toStdString());
    }
    return paths;
}

} // namespace

MainWindow::MainWindow()
    : pages_(new QStackedWidget), banner_(new Banner), browser_(new Browser(session_, inspection_, preview_)),
      activity_(new ActivityBar) {
    setWindowTitle(tr("Cairn"));
    setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    resize(1280, 720);

    auto* central = new QWidget;
    auto* layout = new QVBoxLayout(central);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(banner_);
    layout->addWidget(pages_, 1);
    setCentralWidget(central);
    setStatusBar(activity_);
    addMenus();
    pages_->addWidget(browser_);
    pages_->currentWidget()->setFocus();

    activity_->watch(changes_.lane(), tr("Changing files…"));
    connect(&changes_, &Changes::finished, this, &MainWindow::showOutcome);
    activity_->watch(session_.scanLane(), tr("Scanning…"));
    activity_->watch(session_.checkLane(), tr("Checking every byte…"));
    activity_->watch(inspection_.tensors.lane(), tr("Computing statistics…"));
    connect(activity_, &ActivityBar::stopRequested, this, &MainWindow::stop);
    connect(&session_, &Session::opened, this, &MainWindow::showOpened);
    connect(&session_, &Session::warned, banner_, &Banner::add);
    for (const JobLane* lane :
         {&session_.scanLane(), &session_.checkLane(), &inspection_.lane(), &inspection_.tensors.lane()})
        connect(lane, &JobLane::failed, banner_, &Banner::add);
}

MainWindow::~MainWindow() {
    // The views refer to this window's models, which would otherwise go first.
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete activity_;
    delete centralWidget();
}

void MainWindow::addMenus() {
    const auto add = [this](QMenu* menu, const QString& text, const QKeySequence& keys, const auto& action) {
        QAction* added = menu->addAction(text, keys);
        connect(added, &QAction::triggered, this, action);
        return added;
    };
    QMenu* file = menuBar()->addMenu(tr("&File"));
    QAction* openFolder =
        add(file, tr("&Open Folder…"), QKeySequence::Open, [this] { askForPaths(QFileDialog::Directory); });
    add(file, tr("Open &Files…"), tr("Ctrl+Shift+O"), [this] { askForPaths(QFileDialog::ExistingFiles); });
    QAction* openSamples = add(file, tr("Open &Samples"), {}, [this] { open({installedPath("share/cairn/samples")}); });
    file->addSeparator();
    add(file, tr("&Quit"), tr("Ctrl+Q"), [this] { close(); });

    QMenu* runs = menuBar()->addMenu(tr("&Runs"));
    QAction* rescan = add(runs, tr("&Rescan"), Qt::Key_F5, [this] { session_.reload(); });
    QAction* check = add(runs, tr("&Check"), tr("Ctrl+K"), [this] { browser_->checkSelectedRuns(); });
    check->setToolTip(tr("Read every byte of the selected runs (Ctrl+K)"));
    needingPaths_ = {rescan, check, add(runs, tr("&Stop"), Qt::Key_Escape, [this] { stop(); })};

    QMenu* view = menuBar()->addMenu(tr("&View"));
    needingPaths_.push_back(add(view, tr("&Filter"), QKeySequence::Find, [this] { browser_->focusFilter(); }));
    view->addSeparator();
    const QStringList tabs{tr("&Overview"), tr("&Tensors"), tr("&Best-k"), tr("&Raw")};
    for (int tab = 0; tab < tabs.size(); ++tab)
        needingPaths_.push_back(
            add(view, tabs[tab], tr("Ctrl+%1").arg(tab + 1), [this, tab] { browser_->showInspectorTab(tab); }));

    add(menuBar()->addMenu(tr("&Help")), tr("&About Cairn"), {}, [this] {
        QMessageBox::about(
            this, tr("About Cairn"),
            tr("Cairn %1\nA browser for machine-learning checkpoints.").arg(QCoreApplication::applicationVersion()));
    });

    QToolBar* tools = addToolBar(tr("Tools"));
    tools->setMovable(false);
    tools->addActions({openFolder, rescan, check});
    addChangingActions(*runs, *check, *tools);
    for (QAction* action : needingPaths_)
        action->setEnabled(false);
    pages_->addWidget(new StartPage(*openFolder, *openSamples));
}

void MainWindow::addChangingActions(QMenu& runs, QAction& check, QToolBar& tools) {
    const auto add = [this](QMenu& menu, const QString& text, const QString& keys, const auto& action) {
        QAction* added = needingPaths_.emplace_back(menu.addAction(text, QKeySequence(keys)));
        connect(added, &QAction::triggered, this, action);
        return added;
    };
    runs.addSeparator();
    QAction* prune = add(runs, tr("&Prune…"), tr("Ctrl+P"), [this] {
        if (const auto& shown = browser_->checkpoints().runs(); !shown.empty())
            (new PruneDialog(browser_->folder(), metricsOf(shown), changes_, this))->open();
    });
    QAction* repair = add(runs, tr("R&epair…"), tr("Ctrl+Shift+P"), [this] {
        if (const std::string folder = browser_->folder(); !folder.empty())
            openPlan(
                tr("Repair"), tr("Repair"), [folder](const Task& task) { return proposeRepair(folder, task); }, false);
    });
    add(runs, tr("&Undo the Last Change…"), tr("Ctrl+Z"), [this] {
        openPlan(
            tr("Undo"), tr("Undo"), [roots = session_.roots()](const Task& task) { return proposeUndo(roots, task); },
            false);
    });
    QAction* trash = add(runs, tr("&Trash…"), tr("Ctrl+T"), [this] {
        openPlan(
            tr("Trash"), tr("Empty the Trash"),
            [roots = session_.roots()](const Task& task) { return proposePurge(roots, task); }, true);
    });

    auto* checkpoints = new QMenu(tr("&Checkpoints"), this);
    menuBar()->insertMenu(menuBar()->actions().at(2), checkpoints);
    const QList<QAction*> outputs{
        add(*checkpoints, tr("&Export…"), tr("Ctrl+E"), [this] { openOutput(OutputKind::Export); }),
        add(*checkpoints, tr("&Resave…"), tr("Ctrl+R"), [this] { openOutput(OutputKind::Resave); }),
        add(*checkpoints, tr("&Average…"), tr("Ctrl+M"), [this] { openOutput(OutputKind::Average); })};
    tools.addSeparator();
    tools.addActions({prune, trash});
    tools.addSeparator();
    tools.addActions(outputs);
    browser_->addContextActions({&check, prune, repair}, outputs);
}

void MainWindow::openPlan(const QString& title, const QString& verb, std::function<Proposal(const Task&)> make,
                          bool isDestructive) {
    auto* dialog = new PlanDialog(title, verb, changes_, this);
    if (isDestructive)
        dialog->setDestructive();
    dialog->propose(std::move(make));
    dialog->open();
}

void MainWindow::openOutput(OutputKind kind) {
    std::vector<Selected> selection = browser_->checkpoints().selection();
    if (selection.size() < (kind == OutputKind::Average ? 2U : 1U))
        return banner_->report(kind == OutputKind::Average ? tr("Select two or more checkpoints, with Ctrl or Shift.")
                                                           : tr("Select a checkpoint first."),
                               {});
    (new OutputDialog(kind, std::move(selection), changes_, this))->open();
}

void MainWindow::showOutcome(const ChangeOutcome& outcome) {
    if (outcome.needsRescan)
        session_.reload();
    std::function<void()> undo;
    if (!outcome.undoFolder.empty())
        undo = [this, folder = outcome.undoFolder] { changes_.start(undoWork(folder)); };
    banner_->report(toQt(outcome.message), std::move(undo));
}

void MainWindow::askForPaths(QFileDialog::FileMode mode) {
    auto* dialog = new QFileDialog(this, mode == QFileDialog::Directory ? tr("Open Folder") : tr("Open Files"));
    dialog->setFileMode(mode);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QFileDialog::accepted, this, [this, dialog] { open(localPaths(dialog->selectedUrls())); });
    dialog->open();
}

void MainWindow::open(std::vector<std::string> paths) {
    if (!paths.empty())
        session_.open(std::move(paths));
}

void MainWindow::showOpened() {
    const auto& roots = session_.roots();
    QStringList paths;
    for (const std::string& root : roots)
        paths << toQt(root);
    // Qt takes "[*]" in a title for a placeholder, unless it is doubled.
    setWindowTitle(tr("%1 – Cairn").arg(toQt(fileName(roots.front())).replace("[*]", "[*][*]")));
    activity_->setIdleText(paths.join(", ").left(300));
    banner_->clear();
    pages_->setCurrentWidget(browser_);
    for (QAction* action : needingPaths_)
        action->setEnabled(true);
}

void MainWindow::stop() {
    if (session_.scanLane().isBusy())
        banner_->add(tr("The scan was stopped, so this list is incomplete. F5 starts it again."));
    changes_.stop();
    session_.stop();
    inspection_.tensors.stop();
}

bool MainWindow::isBusy() const {
    return changes_.lane().isBusy() || session_.scanLane().isBusy() || session_.checkLane().isBusy() ||
           inspection_.lane().isBusy() || inspection_.tensors.lane().isBusy();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!localPaths(event->mimeData()->urls()).empty()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    // Never a move, after which the source may delete what was dropped.
    event->setDropAction(Qt::CopyAction);
    event->accept();
    open(localPaths(event->mimeData()->urls()));
}

} // namespace cairn
