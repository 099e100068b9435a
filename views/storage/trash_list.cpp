#include "views/storage/trash_list.h"

#include "model/storage/proposal.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QPushButton>

namespace cairn {
namespace {

/// Older changes come up as these are restored.
constexpr int mostButtons = 100;

} // namespace

TrashList::TrashList(Workspace& workspace) {
    auto* changes = new OutlineModel({tr("Change"), tr("What it did"), {}});
    auto* view = new ItemView(changes, tr("Trash"), ItemView::Keys::Names);
    view->keepPlaceOnReset();
    view->setEmptyText(tr("The trash is empty. What a prune or a removal takes stays here until you empty it."));
    column().addWidget(view);
    setFocusProxy(view);
    const auto refresh = [=, this, &workspace] {
        const Trash trash = workspace.storage.use().value_or(StorageUse()).trash;
        changes->setOutline(trashOutline(trash));
        int buttonWidth = 0;
        for (int row = 0; row < std::min(changes->rowCount(), mostButtons); ++row) {
            QPushButton* restore = namedButton(tr("Restore"));
            const ChangeId change = trash.changes.at(trash.changes.size() - 1 - row).id;
            connect(restore, &QPushButton::clicked, view,
                    [&workspace, change] { workspace.changes.start(undoWork({change})); });
            view->setIndexWidget(changes->index(row, 2), restore);
            buttonWidth = restore->sizeHint().width();
        }
        view->columns().setRightMargin(gap);
        view->columns().apply({.widths = {0, fontMetrics().averageCharWidth() * 50, buttonWidth}, .leastWidth = 200});
    };
    refresh();
    connect(&workspace.storage, &StorageUseModel::changed, this, refresh);
}

} // namespace cairn
