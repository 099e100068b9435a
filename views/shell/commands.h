/// What the actions do with the selection.
#pragma once

#include "model/shell/workspace.h"
#include "model/storage/output_proposal.h"
#include "model/storage/proposal.h"

#include <QFileDialog>

namespace cairn {

class Toasts;

class Commands : public QObject {
public:
    Commands(QWidget& window, Workspace& workspace, Toasts& toasts);

    void askForPaths(const QString& title, QFileDialog::FileMode mode,
                     const std::function<void(std::vector<std::string>)>& take);
    /// Typed, since a file dialog cannot show a remote.
    void askForLocation(const std::function<void(const std::string&)>& take);
    /// Shows a plan, and carries it out on a yes.
    void openPlan(const QString& title, const QString& verb, Proposer make, bool isDestructive = false);

    void check();
    void repair();
    void undo();
    void emptyTrash();
    void remove();
    void togglePin();
    void write(OutputKind kind, std::vector<Subject> subjects);
    void compareWith(QFileDialog::FileMode mode);

    void copyPaths(const std::vector<std::string>& paths);
    void copyTensorName();
    void copyPython();
    void showInFileManager();
    /// These take the view that has the focus, or else the largest on show.
    void savePlot();
    void exportTable();

private:
    void askForText(const QString& title, const QString& question, const std::function<void(const QString&)>& take);

    QWidget& window_;
    Workspace& workspace_;
    Toasts& toasts_;
    JobLane snippetLane_;
};

/// The paths of those that are files on this machine.
std::vector<std::string> localPaths(const QList<QUrl>& urls);

} // namespace cairn
