/// The runs, checkpoints and tensors whose names hold what has been typed.
#pragma once

#include "model/shell/workspace.h"

namespace cairn {

struct JumpTarget {
    QString name;
    QString kind;
    std::function<void()> go;
};

/// Whether the text holds each of the words, in any letter case.
bool holdsWords(const QString& text, const QStringList& words);
/// The first few of each kind. Only the tensors of the checkpoint or dump folder in focus are known.
std::vector<JumpTarget> findJumpTargets(Workspace& workspace, const QStringList& words);

} // namespace cairn
