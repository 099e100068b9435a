/// The actions of the menus that the pages offer too.
#pragma once

#include <QAction>

namespace cairn {

struct Actions {
    QAction* openFolder = nullptr;
    QAction* openSamples = nullptr;
    QAction* check = nullptr;
    QAction* prune = nullptr;
    QAction* repair = nullptr;
    QAction* emptyTrash = nullptr;
    QAction* inspect = nullptr;
    QAction* showTensors = nullptr;
    QAction* compare = nullptr;
    QAction* compareWithFile = nullptr;
    QAction* exportWeights = nullptr;
    QAction* resave = nullptr;
    QAction* average = nullptr;
    QAction* pin = nullptr;
    QAction* remove = nullptr;
    QAction* copyPath = nullptr;
    QAction* copyTensorName = nullptr;
    QAction* copyPython = nullptr;
};

} // namespace cairn
