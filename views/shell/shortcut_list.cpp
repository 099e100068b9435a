#include "views/shell/shortcut_list.h"

#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QMenuBar>

namespace cairn {

ShortcutList::ShortcutList(const QMenuBar& menus, QWidget* parent)
    : QDialog(parent), shortcuts_({tr("Action"), tr("Keys")}), view_(new ItemView(shortcuts_, tr("Shortcuts"))) {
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
                        {{tr("Fit a heatmap's colours"), tr("N")}}}});
    outline.push_back({{tr("In a table")},
                       Tone::Heading,
                       {},
                       {{{tr("Copy the selected rows"), tr("Ctrl+C")}},
                        {{tr("Open the row"), tr("Enter")}},
                        {{tr("Its menu, with the columns"), tr("Menu")}}}});
    shortcuts_.setOutline(std::move(outline));
    view_->expandAll();
    view_->fitColumns();
    panelLayout(*this)->addWidget(view_);
}

ShortcutList::~ShortcutList() {
    // It refers to this object's model, which would otherwise go first.
    delete view_;
}

} // namespace cairn
