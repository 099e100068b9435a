/// What the inspector says first of the checkpoint that the selection is on.
#pragma once

#include "model/shell/roles.h"
#include "model/shell/selection.h"

namespace cairn {

struct CheckpointHeading {
    QString run;
    QString name;
    QString score;
    Tone scoreTone = Tone::Normal;
    QString verdict;
    Tone verdictTone = Tone::Normal;
    QString facts;
};

/// One that has gone keeps its name, and says so.
CheckpointHeading headingOf(const Selection& selection);

} // namespace cairn
