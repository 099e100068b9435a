/// A dot for each checkpoint of the run, along which the tensor is scrubbed through training.
#pragma once

#include "model/shell/workspace.h"
#include "views/widgets/widgets.h"

namespace cairn {

/// It is hidden for a run with one checkpoint.
class TrainingStrip : public Card {
public:
    explicit TrainingStrip(Workspace& workspace);
};

} // namespace cairn
