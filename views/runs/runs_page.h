/// The Runs page: three cards, the leaderboard with its scope, the charts, and the inspector.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

namespace cairn {

struct Actions;
class Commands;

class RunsPage : public QWidget {
public:
    RunsPage(Workspace& workspace, const Actions& actions, Commands& commands);

private:
    QWidget* makeFolderTree();
    QWidget* makeScopeBar(const Actions& actions);
    QWidget* makeCharts();

    Workspace& workspace_;
};

} // namespace cairn
