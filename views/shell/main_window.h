/// The window itself, which joins the workspace, the frame, the pages and the menus.
#pragma once

#include "model/shell/settings.h"
#include "views/shell/commands.h"

#include <QMainWindow>

class QStackedWidget;

namespace cairn {

class Header;
class Menus;
class Pages;
class StartPage;

class MainWindow : public QMainWindow {
public:
    /// The engine must outlive the window.
    MainWindow(Engine& engine, const QString& settingsFile);
    ~MainWindow() override;

    /// In place of those that are open. No paths close all.
    void open(std::vector<std::string> paths);
    /// Opens the folders that were open when the window was last closed. Remotes are left out, since reading one can
    /// cost money or ask for a password.
    void reopen();
    void stop();
    /// Tells the user in passing.
    void report(const QString& news);
    /// Whether any work is under way that a view waits for.
    bool isBusy() const { return workspace_.isBusy(); }
    Header& header() const { return *header_; }
    Pages& pages() const { return *pages_; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void changeEvent(QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    QWidget* makeFrame();
    void showOutcome(const ChangeOutcome& outcome);
    void showOpened();

    Settings settings_;
    Workspace workspace_;
    QStackedWidget* stack_ = nullptr;
    Toasts* toasts_ = nullptr;
    Header* header_ = nullptr;
    Pages* pages_ = nullptr;
    StartPage* start_ = nullptr;
    std::unique_ptr<Commands> commands_;
    std::unique_ptr<Menus> menus_;
};

} // namespace cairn
