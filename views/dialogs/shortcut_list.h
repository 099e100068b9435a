/// Every shortcut of the menus, and the keys of the plots and tables.
#pragma once

#include <QDialog>

class QMenuBar;

namespace cairn {

class ShortcutList : public QDialog {
public:
    ShortcutList(const QMenuBar& menus, QWidget* parent);
};

} // namespace cairn
