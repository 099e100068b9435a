/// The Storage page: what the folders hold, the prune rules beside what they would remove, and the trash.
#pragma once

#include "model/shell/workspace.h"

#include <QElapsedTimer>
#include <QWidget>

class QLabel;
class QPushButton;

namespace cairn {

struct Actions;
class Commands;
class CurvePlot;
class ItemView;
class PruneRulesForm;

class StoragePage : public QWidget {
public:
    StoragePage(Workspace& workspace, const Actions& actions, Commands& commands);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeRules();
    QWidget* makePlan();
    void planScope();
    void showPlan();
    void showCurve();
    void confirm();

    Workspace& workspace_;
    Commands& commands_;
    PruneModel& model_;
    PruneRulesForm* rules_;
    QLabel* scope_;
    QPushButton* allRuns_;
    QLabel* figure_;
    QLabel* summary_;
    QPushButton* confirm_;
    ItemView* plan_;
    QLabel* warnings_;
    CurvePlot* curve_;
    QElapsedTimer lastClick_;
};

} // namespace cairn
