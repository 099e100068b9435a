/// The menu bar. Each action is enabled only while it applies.
#pragma once

#include "views/shell/actions.h"

#include <functional>
#include <vector>

class QMenu;

namespace cairn {

class Commands;
class MainWindow;
class Settings;
struct Workspace;

class Menus : public QObject {
public:
    Menus(MainWindow& window, Workspace& workspace, Commands& commands, Settings& settings);

    const Actions& actions() const { return actions_; }

private:
    /// What an action needs.
    enum class Need : std::uint8_t {
        Nothing,
        Folder,
        Run,
        Pick,
        Subject,
        Checkpoint,
        Checkpoints,
        Preview,
        Trash,
        History
    };

    QAction* add(QMenu& menu, const QString& text, const QString& keys, Need need, const std::function<void()>& action);
    void addFileMenu();
    void addRunsMenu();
    void addCheckpointsMenu();
    void addViewMenu();
    void addThemeMenu(QMenu& view);
    void addHelpMenu();
    void listRecent(QMenu& menu);
    void enableActions();

    MainWindow& window_;
    Workspace& workspace_;
    Commands& commands_;
    Settings& settings_;
    Actions actions_;
    std::vector<std::pair<QAction*, Need>> needs_;
};

} // namespace cairn
