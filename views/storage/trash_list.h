/// The changes in the trash, the newest first, each with a button that restores it.
#pragma once

#include "model/shell/workspace.h"
#include "views/widgets/widgets.h"

namespace cairn {

class TrashList : public Card {
public:
    explicit TrashList(Workspace& workspace);
};

} // namespace cairn
