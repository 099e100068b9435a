/// Every shortcut of the menus, and the keys of the plots and tables.
#pragma once

#include "model/shell/outline_model.h"

#include <QDialog>

class QMenuBar;

namespace cairn {

class ItemView;

class ShortcutList : public QDialog {
public:
    ShortcutList(const QMenuBar& menus, QWidget* parent);
    ~ShortcutList() override;

private:
    OutlineModel shortcuts_;
    ItemView* view_;
};

} // namespace cairn
