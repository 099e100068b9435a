#include "views/shell/main_window.h"

#include "core/storage/address.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "views/shell/activity_bar.h"
#include "views/shell/banner.h"
#include "views/shell/browser.h"
#include "views/shell/menus.h"
#include "views/shell/start_page.h"
#include "views/shell/theme.h"
#include "views/shell/window_state.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QMimeData>
#include <QStackedWidget>

namespace cairn {

MainWindow::MainWindow(Engine& engine, const QString& settingsFile) : settings_(settingsFile), workspace_(engine) {
    applyTheme(themeNamed(settings_.value("theme").toString()));
    setWindowTitle(tr("Cairn"));
    setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    resize(1280, 720);

    setCentralWidget(new QWidget);
    QBoxLayout* layout = panelLayout(*centralWidget());
    layout->addWidget(banner_ = new Banner);
    layout->addWidget(pages_ = new QStackedWidget, 1);
    setStatusBar(activity_ = new ActivityBar);
    browser_ = new Browser(workspace_);
    commands_ = std::make_unique<Commands>(*this, workspace_, *browser_, *banner_);
    menus_ = std::make_unique<Menus>(*this, *browser_, *commands_, workspace_.session, settings_);
    auto* start = new StartPage(menus_->openFolder(), menus_->openSamples(), settings_.recentPaths());
    pages_->addWidget(start);
    pages_->addWidget(browser_);
    start->setFocus();
    restoreWindowState(*this, settings_);

    for (const auto& [lane, description] : workspace_.activities()) {
        activity_->watch(*lane, description);
        connect(lane, &JobLane::failed, banner_, &Banner::add);
    }
    connect(&workspace_.inspection.lane(), &JobLane::failed, banner_, &Banner::add);
    connect(&workspace_.inspection.raw.lane(), &JobLane::failed, banner_, &Banner::add);
    connect(&workspace_.changes, &Changes::finished, this, &MainWindow::showOutcome);
    connect(&workspace_.session, &Session::opened, this, &MainWindow::showOpened);
    connect(&workspace_.session, &Session::warned, banner_, &Banner::add);
    connect(&workspace_.session, &Session::unpacked, this, [this](const QString& news) { banner_->report(news); });
    connect(activity_, &ActivityBar::stopRequested, this, &MainWindow::stop);
    connect(start, &StartPage::pathChosen, this, [this](const std::string& path) { open({path}); });
}

MainWindow::~MainWindow() {
    // The views refer to this window's models, which would otherwise go first.
    hide();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    menus_.reset();
    commands_.reset();
    delete activity_;
    delete centralWidget();
}

void MainWindow::open(std::vector<std::string> paths) {
    if (std::ranges::any_of(paths, holdsPassword))
        return banner_->add(tr("A path must not hold a password; use a key, or a remote from `rclone config`."));
    banner_->clear();
    if (paths.size() == 1)
        settings_.addRecentPath(paths.front());
    if (!paths.empty())
        workspace_.session.open(std::move(paths));
}

void MainWindow::showOpened() {
    const auto& roots = workspace_.session.roots();
    QStringList paths;
    for (const std::string& root : roots)
        paths << toQt(root);
    // Qt takes "[*]" in a title for a placeholder, unless it is doubled.
    setWindowTitle(tr("%1 – Cairn").arg(toQt(fileName(roots.front())).replace("[*]", "[*][*]")));
    activity_->setIdleText(paths.join(", ").left(300));
    banner_->clear();
    pages_->setCurrentWidget(browser_);
}

void MainWindow::showOutcome(const ChangeOutcome& outcome) {
    if (outcome.needsRescan)
        workspace_.session.reload();
    std::function<void()> undo;
    if (!outcome.undoable.empty())
        undo = [this, changes = outcome.undoable] { workspace_.changes.start(undoWork(changes)); };
    banner_->report(toQt(outcome.message), std::move(undo));
}

void MainWindow::stop() {
    if (workspace_.session.scanLane().isBusy())
        banner_->add(tr("The scan was stopped, so this list is incomplete. F5 starts it again."));
    workspace_.stop();
}

bool MainWindow::isBusy() const {
    return browser_->isRefreshing() || workspace_.inspection.lane().isBusy() ||
           workspace_.inspection.raw.lane().isBusy() ||
           std::ranges::any_of(workspace_.activities(), [](const auto& activity) { return activity.lane->isBusy(); });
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
    saveWindowState(*this, settings_);
    settings_.sync();
    QMainWindow::closeEvent(event);
}

} // namespace cairn
