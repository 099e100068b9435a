/// A field that finds any run, checkpoint, tensor or command by a few of its letters.
#pragma once

#include "model/shell/jump_targets.h"

#include <QDialog>

class QMenuBar;

namespace cairn {

class ItemView;

class JumpDialog : public QDialog {
public:
    JumpDialog(Workspace& workspace, const QMenuBar& menus, QWidget* parent);
    ~JumpDialog() override;

protected:
    /// The arrows move in the list while the typing goes on.
    void keyPressEvent(QKeyEvent* event) override;

private:
    void search();
    void jump();

    Workspace& workspace_;
    const QMenuBar& menus_;
    QStringList words_;
    std::vector<JumpTarget> targets_;
    OutlineModel* model_;
    ItemView* list_;
};

} // namespace cairn
