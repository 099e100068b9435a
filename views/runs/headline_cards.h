/// The three cards above the leaderboard: the best, the health and the storage, each with its next step.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

namespace cairn {

class Commands;

class HeadlineCards : public QWidget {
public:
    HeadlineCards(Workspace& workspace, Commands& commands);
};

} // namespace cairn
