/// The window itself, which joins the workspace, the panes, the menus and the status bar.
#pragma once

#include "model/shell/settings.h"
#include "views/shell/commands.h"

#include <QMainWindow>

class QStackedWidget;

namespace cairn {

class ActivityBar;
class Menus;

class MainWindow : public QMainWindow {
public:
    /// The engine must outlive the window.
    MainWindow(Engine& engine, const QString& settingsFile);
    ~MainWindow() override;

    void open(std::vector<std::string> paths);
    void stop();
    /// Whether any work that the status bar shows, or the reading of a checkpoint, is under way.
    bool isBusy() const;

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void changeEvent(QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void showOutcome(const ChangeOutcome& outcome);
    void showOpened();

    Settings settings_;
    Workspace workspace_;
    QStackedWidget* pages_ = nullptr;
    Banner* banner_ = nullptr;
    Browser* browser_ = nullptr;
    ActivityBar* activity_ = nullptr;
    std::unique_ptr<Commands> commands_;
    std::unique_ptr<Menus> menus_;
};

} // namespace cairn
