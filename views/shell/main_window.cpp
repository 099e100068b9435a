#include "views/shell/main_window.h"

#include "core/storage/address.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "views/look/icons.h"
#include "views/shell/desktop.h"
#include "views/shell/header.h"
#include "views/shell/menus.h"
#include "views/shell/pages.h"
#include "views/shell/rail.h"
#include "views/shell/start_page.h"
#include "views/shell/toasts.h"
#include "views/shell/window_state.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QMimeData>

namespace cairn {

MainWindow::MainWindow(Engine& engine, const QString& settingsFile) : settings_(settingsFile), workspace_(engine) {
    applyTheme(themeNamed(settings_.value("theme").toString()));
    setWindowTitle(tr("Cairn"));
    setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    resize(1280, 720);
    restoreGeometry(settings_.value("window/geometry").toByteArray());

    setCentralWidget(new QWidget);
    panelLayout(*centralWidget())->addWidget(stack_ = new QStackedWidget);
    toasts_ = new Toasts(*centralWidget());
    commands_ = std::make_unique<Commands>(*this, workspace_, *toasts_);
    menus_ = std::make_unique<Menus>(*this, workspace_, *commands_, settings_);
    stack_->addWidget(start_ = new StartPage(menus_->actions()));
    stack_->addWidget(makeFrame());
    start_->setRecentPaths(settings_.recentPaths());
    start_->setFocus();

    for (const Workspace::Activity& activity : workspace_.activities()) {
        // The Storage page shows why there is no plan.
        if (activity.lane != &workspace_.prune.lane())
            connect(activity.lane, &JobLane::failed, toasts_, &Toasts::warn);
    }
    for (const JobLane* lane :
         {&workspace_.inspection.lane(), &workspace_.inspection.raw.lane(), &workspace_.tensors.lane()})
        connect(lane, &JobLane::failed, toasts_, &Toasts::warn);
    connect(&workspace_.changes, &Changes::finished, this, &MainWindow::showOutcome);
    connect(&workspace_.session, &Session::opened, this, &MainWindow::showOpened);
    connect(&workspace_.session, &Session::warned, toasts_, &Toasts::warn);
    connect(&workspace_.session, &Session::offlineChanged, this, [this] {
        if (!workspace_.session.isOffline() && !workspace_.session.runs().empty())
            report(tr("The host is back."));
    });
    connect(&workspace_.session, &Session::unpacked, this, &MainWindow::report);
    connect(start_, &StartPage::pathChosen, this, [this](const std::string& path) { open({path}); });
}

MainWindow::~MainWindow() {
    // The views refer to this window's models, which would otherwise go first.
    hide();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete centralWidget();
}

QWidget* MainWindow::makeFrame() {
    header_ = new Header(workspace_);
    pages_ = new Pages(workspace_, menus_->actions(), *commands_, settings_);
    connect(header_, &Header::stopRequested, this, &MainWindow::stop);
    connect(header_, &Header::filterLeft, pages_, &Pages::focusList);
    QBoxLayout* body = controlRow({new Rail(workspace_), pages_}, pages_);
    body->setSpacing(0);
    auto* frame = new QWidget;
    QBoxLayout* layout = panelLayout(*frame);
    layout->addWidget(header_);
    layout->addLayout(body, 1);
    return frame;
}

void MainWindow::open(std::vector<std::string> paths) {
    if (std::ranges::any_of(paths, holdsPassword))
        return toasts_->warn(tr("A path must not hold a password; use a key, or a remote from `rclone config`."));
    if (paths.size() == 1)
        settings_.addRecentPath(paths.front());
    workspace_.session.open(std::move(paths));
}

void MainWindow::reopen() {
    std::vector<std::string> paths = settings_.openPaths();
    std::erase_if(paths, looksRemote);
    if (!paths.empty())
        workspace_.session.open(std::move(paths));
}

void MainWindow::showOpened() {
    const auto& roots = workspace_.session.roots();
    toasts_->clear();
    stack_->setCurrentIndex(roots.empty() ? 0 : 1);
    if (roots.empty()) {
        start_->setRecentPaths(settings_.recentPaths());
        return setWindowTitle(tr("Cairn"));
    }
    // Qt takes "[*]" in a title for a placeholder, unless it is doubled.
    setWindowTitle(tr("%1 – Cairn").arg(toQt(fileName(roots.front())).replace("[*]", "[*][*]")));
    pages_->focusList(false);
}

void MainWindow::showOutcome(const ChangeOutcome& outcome) {
    if (outcome.hasFailed)
        return toasts_->warn(toQt(outcome.message));
    std::vector<Toasts::Step> steps;
    if (!outcome.undoable.empty())
        steps.push_back(
            {tr("Undo"), [this, changes = outcome.undoable] { workspace_.changes.start(undoWork(changes)); }});
    if (outcome.fillsTrash)
        steps.push_back({tr("Empty Trash…"), [this] { commands_->emptyTrash(); }});
    if (!outcome.written.empty() && !looksRemote(outcome.written))
        steps.push_back({tr("Show in Folder"), [path = outcome.written] { showInFileManager(path); }});
    toasts_->report(toQt(outcome.message), steps);
}

void MainWindow::report(const QString& news) {
    toasts_->report(news);
}

void MainWindow::stop() {
    if (workspace_.session.scanLane().isBusy())
        toasts_->warn(tr("The scan was stopped, so this list is incomplete. F5 starts it again."));
    workspace_.stop();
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

void MainWindow::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange)
        renewTones(*this);
    QMainWindow::changeEvent(event);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    settings_.setValue("window/geometry", saveGeometry());
    settings_.setOpenPaths(workspace_.session.roots());
    savePageState(*pages_, settings_);
    settings_.sync();
    QMainWindow::closeEvent(event);
}

} // namespace cairn
