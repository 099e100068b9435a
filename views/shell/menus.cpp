#include "views/shell/menus.h"

#include "core/storage/local/process.h"
#include "model/shell/qt_text.h"
#include "views/dialogs/jump_dialog.h"
#include "views/dialogs/shortcut_list.h"
#include "views/look/theme.h"
#include "views/shell/header.h"
#include "views/shell/main_window.h"
#include "views/shell/pages.h"
#include "views/shell/rail.h"
#include "views/shell/window_state.h"

#include <QActionGroup>
#include <QCoreApplication>
#include <QMenuBar>
#include <QMessageBox>

namespace cairn {

Menus::Menus(MainWindow& window, Workspace& workspace, Commands& commands, Settings& settings)
    : window_(window), workspace_(workspace), commands_(commands), settings_(settings) {
    addFileMenu();
    addRunsMenu();
    addCheckpointsMenu();
    addViewMenu();
    addHelpMenu();
    connect(&workspace.selection, &Selection::changed, this, &Menus::enableActions);
    connect(&workspace.navigation, &Navigation::changed, this, &Menus::enableActions);
    connect(&workspace.storage, &StorageUseModel::changed, this, &Menus::enableActions);
    connect(&workspace.tensors.preview, &TensorPreview::matrixChanged, this, &Menus::enableActions);
    enableActions();
}

QAction* Menus::add(QMenu& menu, const QString& text, const QString& keys, Need need,
                    const std::function<void()>& action) {
    QAction* added = menu.addAction(text);
    added->setShortcuts(QKeySequence::listFromString(keys));
    if (!keys.isEmpty())
        added->setToolTip(added->shortcut().toString(QKeySequence::NativeText));
    connect(added, &QAction::triggered, this, action);
    needs_.emplace_back(added, need);
    return added;
}

void Menus::enableActions() {
    const Selection& selection = workspace_.selection;
    const Navigation& navigation = workspace_.navigation;
    const Standings& standings = workspace_.board.standings();
    const auto hasCheckpoint = [&](const Pick& pick) { return !standings.find(pick.run)->run().checkpoints.empty(); };
    const bool takesLeader = !selection.current() && selection.focusRun() != nullptr;
    const auto checkpoints = takesLeader ? static_cast<int>(selection.focusCheckpoint() != nullptr)
                                         : std::ranges::count_if(selection.picks(), hasCheckpoint);
    const auto& use = workspace_.storage.use();
    // Delete and Pin go by the selection, so they work only where it can be seen.
    const std::map<Need, bool> isMet{
        {Need::Nothing, true},
        {Need::Folder, !workspace_.session.roots().empty()},
        {Need::Run, !standings.shown.empty()},
        {Need::Pick, !selection.picks().empty() && navigation.page() == Page::Runs},
        {Need::Subject, takesLeader || !selection.picks().empty()},
        {Need::Checkpoint, checkpoints > 0},
        {Need::Checkpoints, checkpoints > 1},
        {Need::Preview, navigation.page() == Page::Tensors && workspace_.tensors.preview.tensor()},
        {Need::Trash, use && !use->trash.changes.empty()},
        {Need::History, navigation.canGoBack()}};
    for (const auto& [action, need] : needs_)
        action->setEnabled(isMet.at(need));
    actions_.pin->setText(selection.isAllPinned() ? tr("Unp&in") : tr("P&in…"));
    actions_.inspect->setChecked(navigation.isInspecting());
}

void Menus::addFileMenu() {
    QMenu& file = *window_.menuBar()->addMenu(tr("&File"));
    const auto asks = [this](const QString& title, QFileDialog::FileMode mode, bool keepsOpen) {
        return [=, this] {
            commands_.askForPaths(title, mode, [this, keepsOpen](const std::vector<std::string>& chosen) {
                window_.open(keepsOpen ? workspace_.session.rootsWith(chosen) : chosen);
            });
        };
    };
    actions_.openFolder = add(file, tr("&Open Folder…"), tr("Ctrl+O"), Need::Nothing,
                              asks(tr("Open Folder"), QFileDialog::Directory, false));
    add(file, tr("&Add Folder…"), tr("Ctrl+Shift+A"), Need::Folder,
        asks(tr("Add Folder"), QFileDialog::Directory, true));
    add(file, tr("Open &Files…"), tr("Ctrl+Shift+O"), Need::Nothing,
        asks(tr("Open Files"), QFileDialog::ExistingFiles, false));
    add(file, tr("Open &Location…"), tr("Ctrl+Shift+L"), Need::Nothing,
        [this] { commands_.askForLocation([this](const std::string& path) { window_.open({path}); }); });
    QMenu* recent = file.addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { listRecent(*recent); });
    actions_.openSamples = add(file, tr("Open Sa&mples"), {}, Need::Nothing,
                               [this] { workspace_.session.open({installedPath("share/cairn/samples")}); });
    add(file, tr("&Close Folders"), tr("Ctrl+W"), Need::Folder, [this] { window_.open({}); });
    file.addSeparator();
    add(file, tr("&Save Plot…"), tr("Ctrl+S"), Need::Run, [this] { commands_.savePlot(); });
    add(file, tr("E&xport Table as CSV…"), tr("Ctrl+Shift+S"), Need::Run, [this] { commands_.exportTable(); });
    add(file, tr("Show in File Ma&nager"), tr("Ctrl+Shift+F"), Need::Folder, [this] { commands_.showInFileManager(); });
    file.addSeparator();
    add(file, tr("&Quit"), tr("Ctrl+Q"), Need::Nothing, [this] { window_.close(); });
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
    add(runs, tr("&Rescan"), tr("F5"), Need::Folder, [this] { workspace_.session.reload(); });
    QAction* follow = add(runs, tr("&Follow Changes"), {}, Need::Nothing, [] {});
    follow->setCheckable(true);
    follow->setChecked(true);
    connect(follow, &QAction::toggled, this, [this](bool follows) {
        workspace_.session.setFollowing(follows);
        settings_.setValue("follow", follows);
    });
    follow->setChecked(settings_.value("follow", true).toBool());
    actions_.check = add(runs, tr("&Check"), tr("Ctrl+K"), Need::Run, [this] { commands_.check(); });
    add(runs, tr("&Stop"), tr("Esc"), Need::Folder, [this] { window_.stop(); });
    runs.addSeparator();
    actions_.pin = add(runs, {}, tr("Ctrl+B"), Need::Pick, [this] { commands_.togglePin(); });
    actions_.prune =
        add(runs, tr("&Prune…"), tr("Ctrl+Shift+P"), Need::Run, [this] { workspace_.navigation.showStorage(false); });
    actions_.remove = add(runs, tr("&Move to Trash…"), tr("Del"), Need::Pick, [this] { commands_.remove(); });
    actions_.repair = add(runs, tr("R&epair…"), {}, Need::Subject, [this] { commands_.repair(); });
    runs.addSeparator();
    add(runs, tr("&Undo the Last Change…"), tr("Ctrl+Z"), Need::Folder, [this] { commands_.undo(); });
    add(runs, tr("Show the &Trash"), tr("Ctrl+T"), Need::Folder, [this] { workspace_.navigation.showStorage(true); });
    actions_.emptyTrash = add(runs, tr("Empt&y Trash…"), {}, Need::Trash, [this] { commands_.emptyTrash(); });
}

void Menus::addCheckpointsMenu() {
    QMenu& menu = *window_.menuBar()->addMenu(tr("&Checkpoints"));
    Selection& selection = workspace_.selection;
    Navigation& navigation = workspace_.navigation;
    add(menu, tr("&Next"), tr("Ctrl+]"), Need::Checkpoint, [&selection] { selection.step(1); });
    add(menu, tr("&Previous"), tr("Ctrl+["), Need::Checkpoint, [&selection] { selection.step(-1); });
    actions_.inspect = add(menu, tr("&Inspect"), tr("Ctrl+I"), Need::Run, [&navigation] {
        navigation.setInspecting(!navigation.isInspecting() || navigation.page() != Page::Runs);
        navigation.go(Page::Runs);
    });
    actions_.inspect->setCheckable(true);
    actions_.showTensors =
        add(menu, tr("Show Ten&sors"), {}, Need::Subject, [&navigation] { navigation.go(Page::Tensors); });
    menu.addSeparator();
    actions_.compare =
        add(menu, tr("&Compare"), tr("Ctrl+D"), Need::Subject, [&navigation] { navigation.go(Page::Compare); });
    actions_.compareWithFile = add(menu, tr("Compare with a &File…"), tr("Ctrl+Shift+D"), Need::Checkpoint,
                                   [this] { commands_.compareWith(QFileDialog::ExistingFile); });
    add(menu, tr("Compare with a F&older…"), {}, Need::Subject,
        [this] { commands_.compareWith(QFileDialog::Directory); });
    menu.addSeparator();
    const auto writes = [this](OutputKind kind) {
        return [this, kind] { commands_.write(kind, workspace_.selection.subjects()); };
    };
    actions_.exportWeights = add(menu, tr("&Export…"), tr("Ctrl+E"), Need::Checkpoint, writes(OutputKind::Export));
    actions_.resave = add(menu, tr("&Resave…"), tr("Ctrl+R"), Need::Checkpoint, writes(OutputKind::Resave));
    actions_.average = add(menu, tr("&Average…"), tr("Ctrl+M"), Need::Checkpoints, writes(OutputKind::Average));
    menu.addSeparator();
    actions_.copyPath = add(menu, tr("Copy Pat&h"), {}, Need::Subject, [this] {
        std::vector<std::string> paths;
        for (const Subject& subject : workspace_.selection.subjects())
            paths.push_back(subject.path());
        commands_.copyPaths(paths);
    });
    actions_.copyTensorName = add(menu, tr("Copy the &Tensor's Name"), tr("Ctrl+Shift+C"), Need::Preview,
                                  [this] { commands_.copyTensorName(); });
    actions_.copyPython = add(menu, tr("Copy the P&ython That Loads It"), tr("Ctrl+Shift+Y"), Need::Preview,
                              [this] { commands_.copyPython(); });
}

void Menus::addViewMenu() {
    QMenu& view = *window_.menuBar()->addMenu(tr("&View"));
    Navigation& navigation = workspace_.navigation;
    for (int number = 0; number < pageCount; ++number) {
        const auto page = static_cast<Page>(number);
        add(view, '&' + titleOf(page), tr("Ctrl+%1").arg(number + 1), Need::Folder,
            [&navigation, page] { navigation.go(page); });
    }
    view.addSeparator();
    add(view, tr("&Back"), tr("Alt+Left"), Need::History, [&navigation] { navigation.back(); });
    add(view, tr("&Filter"), tr("Ctrl+L; Ctrl+F"), Need::Folder, [this] { window_.header().focusFilter(); });
    add(view, tr("&Jump To…"), tr("Ctrl+P"), Need::Nothing,
        [this] { (new JumpDialog(workspace_, *window_.menuBar(), &window_))->open(); });
    view.addSeparator();
    addThemeMenu(view);
    add(view, tr("Reset &Layout"), {}, Need::Folder, [this] { resetPageState(window_.pages(), settings_); });
}

void Menus::addThemeMenu(QMenu& view) {
    QMenu& menu = *view.addMenu(tr("The&me"));
    auto* group = new QActionGroup(&menu);
    const QStringList titles{tr("&System"), tr("&Light"), tr("&Dark")};
    for (const Theme theme : {Theme::System, Theme::Light, Theme::Dark}) {
        const auto choose = [this, theme] {
            settings_.setValue("theme", nameOf(theme));
            applyTheme(theme);
        };
        QAction* action = group->addAction(add(menu, titles[static_cast<int>(theme)], {}, Need::Nothing, choose));
        action->setCheckable(true);
        action->setChecked(theme == themeNamed(settings_.value("theme").toString()));
    }
}

void Menus::addHelpMenu() {
    QMenu& help = *window_.menuBar()->addMenu(tr("&Help"));
    add(help, tr("&Keyboard Shortcuts"), tr("F1"), Need::Nothing,
        [this] { (new ShortcutList(*window_.menuBar(), &window_))->show(); });
    const QString about =
        tr("Cairn %1\nA browser for machine-learning checkpoints.").arg(QCoreApplication::applicationVersion());
    add(help, tr("&About Cairn"), {}, Need::Nothing,
        [this, about] { QMessageBox::about(&window_, tr("About Cairn"), about); });
}

} // namespace cairn
