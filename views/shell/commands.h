/// What the menus do with the selection. Where it does not fit, the banner says what to select.
#pragma once

#include "model/shell/workspace.h"
#include "model/storage/proposal.h"

#include <QFileDialog>

namespace cairn {

class Banner;
class Browser;

class Commands : public QObject {
public:
    Commands(QWidget& window, Workspace& workspace, Browser& browser, Banner& banner);

    void askForPaths(const QString& title, QFileDialog::FileMode mode,
                     const std::function<void(std::vector<std::string>)>& take);
    /// Typed, since a file dialog cannot show a remote.
    void askForLocation(const std::function<void(const std::string&)>& take);

    void check();
    void prune(const std::string& folder);
    void repair();
    void undo();
    void showTrash();
    void write(OutputKind kind);

    void compare();
    void compareWith(QFileDialog::FileMode mode);

    void copyTensorName();
    void copyPython();
    void showInFileManager();
    /// These take the view that has the focus, or else the likeliest one on show.
    void savePlot();
    void exportTable();

private:
    void openPlan(const QString& title, const QString& verb, Proposer make, bool isDestructive = false);
    /// Empty, after a hint, where none is chosen.
    std::optional<ShownTensor> chosenTensor();

    QWidget& window_;
    Workspace& workspace_;
    Browser& browser_;
    Banner& banner_;
    JobLane snippetLane_;
};

/// The paths of those that are files on this machine.
std::vector<std::string> localPaths(const QList<QUrl>& urls);

} // namespace cairn
