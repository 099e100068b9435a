/// The menu bar, the toolbar and the views' context menus.
#pragma once

#include <QObject>

class QAction;
class QMenu;
class QToolBar;

namespace cairn {

class Browser;
class Commands;
class MainWindow;
class Session;
class Settings;

class Menus : public QObject {
public:
    Menus(MainWindow& window, Browser& browser, Commands& commands, Session& session, Settings& settings);

    QAction& openFolder() const { return *openFolder_; }
    QAction& openSamples() const { return *openSamples_; }

private:
    /// It is disabled until something is open, unless `isAlwaysOn`.
    QAction* add(QMenu& menu, const QString& text, const QString& keys, const std::function<void()>& action,
                 bool isAlwaysOn = false);
    void addFileMenu();
    void addRunsMenu();
    void addCheckpointsMenu();
    void addViewMenu();
    void addThemeMenu(QMenu& view);
    void addHelpMenu();
    void listRecent(QMenu& menu);

    MainWindow& window_;
    Browser& browser_;
    Commands& commands_;
    Session& session_;
    Settings& settings_;
    QToolBar* tools_;
    QAction* openFolder_ = nullptr;
    QAction* openSamples_ = nullptr;
};

} // namespace cairn
