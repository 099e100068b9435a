#include "views/shell/menus.h"

#include "core/storage/local/process.h"
#include "model/shell/qt_text.h"
#include "views/runs/checkpoint_panel.h"
#include "views/runs/inspector.h"
#include "views/shell/browser.h"
#include "views/shell/main_window.h"
#include "views/shell/shortcut_list.h"
#include "views/shell/theme.h"
#include "views/widgets/item_view.h"

#include <QActionGroup>
#include <QCoreApplication>
#include <QMenuBar>
#include <QMessageBox>
#include <QToolBar>

namespace cairn {

Menus::Menus(MainWindow& window, Browser& browser, Commands& commands, Session& session, Settings& settings)
    : window_(window), browser_(browser), commands_(commands), session_(session), settings_(settings),
      tools_(window.addToolBar(tr("Tools"))) {
    tools_->setMovable(false);
    addFileMenu();
    addRunsMenu();
    addCheckpointsMenu();
    addViewMenu();
    addHelpMenu();
}

QAction* Menus::add(QMenu& menu, const QString& text, const QString& keys, const std::function<void()>& action,
                    bool isAlwaysOn) {
    QAction* added = menu.addAction(text, QKeySequence(keys));
    added->setIconText(added->iconText().remove(QChar(0x2026)));
    added->setToolTip(keys.isEmpty() ? added->iconText() : QString("%1 (%2)").arg(added->iconText(), keys));
    added->setEnabled(isAlwaysOn);
    connect(added, &QAction::triggered, this, action);
    connect(&session_, &Session::opened, added, [added] { added->setEnabled(true); });
    return added;
}

void Menus::addFileMenu() {
    QMenu& file = *window_.menuBar()->addMenu(tr("&File"));
    const auto asks = [this](const QString& title, QFileDialog::FileMode mode) {
        return [this, title, mode] {
            commands_.askForPaths(title, mode,
                                  [this](std::vector<std::string> paths) { window_.open(std::move(paths)); });
        };
    };
    openFolder_ = add(file, tr("&Open Folder…"), tr("Ctrl+O"), asks(tr("Open Folder"), QFileDialog::Directory), true);
    add(file, tr("Open &Files…"), tr("Ctrl+Shift+O"), asks(tr("Open Files"), QFileDialog::ExistingFiles), true);
    add(
        file, tr("Open &Location…"), tr("Ctrl+L"),
        [this] { commands_.askForLocation([this](const std::string& path) { window_.open({path}); }); }, true);
    QMenu* recent = file.addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { listRecent(*recent); });
    openSamples_ = add(
        file, tr("Open Sa&mples"), {}, [this] { session_.open({installedPath("share/cairn/samples")}); }, true);
    file.addSeparator();
    add(file, tr("&Save Plot…"), tr("Ctrl+S"), [this] { commands_.savePlot(); });
    add(file, tr("E&xport Table as CSV…"), tr("Ctrl+Shift+S"), [this] { commands_.exportTable(); });
    add(file, tr("Show in File Ma&nager"), tr("Ctrl+Shift+F"), [this] { commands_.showInFileManager(); });
    file.addSeparator();
    add(
        file, tr("&Quit"), tr("Ctrl+Q"), [this] { window_.close(); }, true);
    tools_->addAction(openFolder_);
}

void Menus::listRecent(QMenu& menu) {
    menu.clear();
    for (const std::string& path : settings_.recentPaths())
        menu.addAction(toQt(path).replace('&', "&&"), this, [this, path] { window_.open({path}); });
    menu.addSeparator();
    menu.addAction(tr("&Clear"), this, [this] { settings_.clearRecentPaths(); })
        ->setEnabled(!settings_.recentPaths().empty());
}

void Menus::addRunsMenu() {
    QMenu& runs = *window_.menuBar()->addMenu(tr("&Runs"));
    QAction* rescan = add(runs, tr("&Rescan"), tr("F5"), [this] { session_.reload(); });
    QAction* follow = add(
        runs, tr("&Follow Changes"), {}, [] {}, true);
    follow->setCheckable(true);
    follow->setChecked(true);
    connect(follow, &QAction::toggled, this, [this](bool follows) {
        session_.setFollowing(follows);
        settings_.setValue("follow", follows);
    });
    follow->setChecked(settings_.value("follow", true).toBool());
    QAction* check = add(runs, tr("&Check"), tr("Ctrl+K"), [this] { commands_.check(); });
    check->setToolTip(tr("Read every byte of the selected runs (Ctrl+K)"));
    add(runs, tr("&Stop"), tr("Esc"), [this] { window_.stop(); });
    runs.addSeparator();
    QAction* prune = add(runs, tr("&Prune…"), tr("Ctrl+P"), [this] { commands_.prune(browser_.folder()); });
    QAction* repair = add(runs, tr("R&epair…"), tr("Ctrl+Shift+P"), [this] { commands_.repair(); });
    add(runs, tr("&Undo the Last Change…"), tr("Ctrl+Z"), [this] { commands_.undo(); });
    QAction* trash = add(runs, tr("&Trash…"), tr("Ctrl+T"), [this] { commands_.showTrash(); });
    tools_->addActions({rescan, check});
    tools_->addSeparator();
    tools_->addActions({prune, trash});
    browser_.runTree().addActions({check, prune, repair});
}

void Menus::addCheckpointsMenu() {
    QMenu& menu = *window_.menuBar()->addMenu(tr("&Checkpoints"));
    add(menu, tr("&Next"), tr("Ctrl+]"), [this] { browser_.checkpoints().step(1); });
    add(menu, tr("&Previous"), tr("Ctrl+["), [this] { browser_.checkpoints().step(-1); });
    menu.addSeparator();
    QList<QAction*> actions{add(menu, tr("&Compare"), tr("Ctrl+D"), [this] { commands_.compare(); })};
    add(menu, tr("Compare with a &File…"), tr("Ctrl+Shift+D"),
        [this] { commands_.compareWith(QFileDialog::ExistingFile); });
    add(menu, tr("Compare with a F&older…"), {}, [this] { commands_.compareWith(QFileDialog::Directory); });
    menu.addSeparator();
    actions << add(menu, tr("&Export…"), tr("Ctrl+E"), [this] { commands_.write(OutputKind::Export); })
            << add(menu, tr("Re&save…"), tr("Ctrl+R"), [this] { commands_.write(OutputKind::Resave); })
            << add(menu, tr("&Average…"), tr("Ctrl+M"), [this] { commands_.write(OutputKind::Average); });
    menu.addSeparator();
    browser_.inspector().addTensorActions(
        {add(menu, tr("Copy the &Tensor's Name"), tr("Ctrl+Shift+C"), [this] { commands_.copyTensorName(); }),
         add(menu, tr("Copy the P&ython That Loads It"), tr("Ctrl+Shift+Y"), [this] { commands_.copyPython(); })});
    tools_->addSeparator();
    tools_->addActions(actions);
    browser_.checkpoints().addRowActions(actions);
}

void Menus::addViewMenu() {
    QMenu& view = *window_.menuBar()->addMenu(tr("&View"));
    add(view, tr("&Filter"), tr("Ctrl+F"), [this] { browser_.focusFilter(); });
    view.addSeparator();
    for (int tab = 0; tab < browser_.details().count(); ++tab)
        add(view, browser_.details().tabText(tab), tr("Alt+%1").arg(tab + 1),
            [this, tab] { browser_.showDetail(static_cast<DetailPane::Tab>(tab)); });
    QAction* enlarge = add(view, tr("&Enlarge"), tr("F11"), [] {});
    enlarge->setCheckable(true);
    connect(enlarge, &QAction::toggled, &browser_, &Browser::setEnlarged);
    view.addSeparator();
    for (int tab = 0; tab < browser_.inspector().count(); ++tab) {
        add(view, '&' + browser_.inspector().tabText(tab), tr("Ctrl+%1").arg(tab + 1), [this, tab, enlarge] {
            enlarge->setChecked(false);
            browser_.showInspectorTab(tab);
        });
    }
    view.addSeparator();
    addThemeMenu(view);
    add(view, tr("Reset &Layout"), {}, [this] { browser_.resetLayout(); });
    tools_->addSeparator();
    tools_->addAction(enlarge);
}

void Menus::addThemeMenu(QMenu& view) {
    QMenu& menu = *view.addMenu(tr("T&heme"));
    auto* group = new QActionGroup(&menu);
    const QStringList titles{tr("&System"), tr("&Light"), tr("&Dark")};
    for (const Theme theme : {Theme::System, Theme::Light, Theme::Dark}) {
        const auto choose = [this, theme] {
            settings_.setValue("theme", nameOf(theme));
            applyTheme(theme);
        };
        QAction* action = group->addAction(add(menu, titles[static_cast<int>(theme)], {}, choose, true));
        action->setCheckable(true);
        action->setChecked(theme == themeNamed(settings_.value("theme").toString()));
    }
}

void Menus::addHelpMenu() {
    QMenu& help = *window_.menuBar()->addMenu(tr("&Help"));
    add(
        help, tr("&Keyboard Shortcuts"), tr("F1"), [this] { (new ShortcutList(*window_.menuBar(), &window_))->show(); },
        true);
    const QString about =
        tr("Cairn %1\nA browser for machine-learning checkpoints.").arg(QCoreApplication::applicationVersion());
    add(
        help, tr("&About Cairn"), {}, [this, about] { QMessageBox::about(&window_, tr("About Cairn"), about); }, true);
}

} // namespace cairn
