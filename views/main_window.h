#pragma once

#include "model/inspection.h"
#include "model/proposal.h"
#include "model/session.h"
#include "model/tensor_preview.h"

#include <QFileDialog>
#include <QMainWindow>

class QStackedWidget;

namespace cairn {

class ActivityBar;
class Banner;
class Browser;

class MainWindow : public QMainWindow {
public:
    MainWindow();
    ~MainWindow() override;

    void open(std::vector<std::string> paths);
    /// Whether a scan, a check, a change or the reading of a checkpoint is under way.
    bool isBusy() const;

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addMenus();
    void askForPaths(QFileDialog::FileMode mode);
    void addChangingActions(QMenu& runs, QAction& check, QToolBar& tools);
    void openPlan(const QString& title, const QString& verb, std::function<Proposal(const Task&)> make,
                  bool isDestructive);
    void openOutput(OutputKind kind);
    void showOutcome(const ChangeOutcome& outcome);
    void showOpened();
    void stop();

    Session session_;
    Inspection inspection_;
    TensorPreview preview_;
    Changes changes_;
    QStackedWidget* pages_;
    Banner* banner_;
    Browser* browser_;
    ActivityBar* activity_;
    std::vector<QAction*> needingPaths_;
};

} // namespace cairn
