#include "views/dialogs/shortcut_list.h"

#include "model/shell/outline_model.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QMenuBar>

namespace cairn {

ShortcutList::ShortcutList(const QMenuBar& menus, QWidget* parent) : QDialog(parent) {
    auto* shortcuts = new OutlineModel({tr("Action"), tr("Keys")});
    auto* view = new ItemView(shortcuts, tr("Shortcuts"));
    setWindowTitle(tr("Keyboard Shortcuts"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(560, 640);
    Outline outline;
    for (const QAction* menu : menus.actions()) {
        OutlineRow& group = outline.emplace_back(OutlineRow{{menu->iconText()}, Tone::Heading});
        for (const QAction* action : menu->menu()->actions()) {
            if (!action->shortcut().isEmpty())
                group.children.push_back({{action->iconText().remove(QChar(0x2026)),
                                           action->shortcut().toString(QKeySequence::NativeText)}});
        }
    }
    outline.push_back({{tr("In a plot")},
                       Tone::Heading,
                       {},
                       {{{tr("Zoom"), tr("+ and -, or the wheel")}},
                        {{tr("Pan"), tr("Arrows; drag a heatmap")}},
                        {{tr("Zoom to a box"), tr("Drag on curves")}},
                        {{tr("Show all"), tr("F, or a double click")}},
                        {{tr("Fit a heatmap's colours"), tr("N")}},
                        {{tr("Move the colours' ends"), tr("Drag on the histogram")}}}});
    outline.push_back({{tr("In a table")},
                       Tone::Heading,
                       {},
                       {{{tr("Copy the selected rows"), tr("Ctrl+C")}},
                        {{tr("Open the row"), tr("Enter")}},
                        {{tr("Its menu, with the columns"), tr("Menu")}}}});
    shortcuts->setOutline(std::move(outline));
    view->expandAll();
    view->fitColumns(0, 260);
    panelLayout(*this)->addWidget(view);
}

} // namespace cairn
