/// All that the open folders hold, as a bar, beside the disk's free space.
#pragma once

#include "model/storage/storage_use.h"
#include "views/widgets/widgets.h"

namespace cairn {

class UseCard : public Card {
public:
    UseCard(const StorageUseModel& model, QAction& emptyTrash);
};

} // namespace cairn
