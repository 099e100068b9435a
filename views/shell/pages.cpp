#include "views/shell/pages.h"

#include "views/compare/compare_page.h"
#include "views/health/health_page.h"
#include "views/runs/runs_page.h"
#include "views/shell/window_state.h"
#include "views/storage/storage_page.h"
#include "views/tensors/tensors_page.h"
#include "views/widgets/item_view.h"

namespace cairn {

Pages::Pages(Workspace& workspace, const Actions& actions, Commands& commands, QSettings& settings)
    : workspace_(workspace), actions_(actions), commands_(commands), settings_(settings) {
    setContentsMargins(gap, gap, gap, gap);
    connect(&workspace.navigation, &Navigation::changed, this, &Pages::showPage);
}

QWidget* Pages::make(Page page) {
    switch (page) {
    case Page::Tensors:
        return new TensorsPage(workspace_, actions_);
    case Page::Compare:
        return new ComparePage(workspace_, actions_);
    case Page::Disk:
        return new StoragePage(workspace_, actions_, commands_);
    case Page::Health:
        return new HealthPage(workspace_, commands_);
    default:
        return new RunsPage(workspace_, actions_, commands_);
    }
}

void Pages::showPage() {
    if (workspace_.session.roots().empty())
        return;
    QWidget*& page = pages_.at(static_cast<std::size_t>(workspace_.navigation.page()));
    if (page != nullptr && page == currentWidget())
        return;
    if (page == nullptr) {
        page = make(workspace_.navigation.page());
        restorePageState(*page, settings_);
        addWidget(page);
    }
    // A page that is out of sight must not set the window's least size.
    currentWidget()->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    page->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setCurrentWidget(page);
    page->setFocus();
}

void Pages::focusList(bool choosesRow) {
    currentWidget()->setFocus();
    auto* list = dynamic_cast<ItemView*>(window()->focusWidget());
    if (list != nullptr && choosesRow && list->selectedRows().isEmpty())
        list->selectFirstMatch();
}

} // namespace cairn
