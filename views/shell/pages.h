/// The five pages. Each is made when it is first shown, which keeps the window quick to start.
#pragma once

#include "model/shell/workspace.h"

#include <QStackedWidget>

class QSettings;

namespace cairn {

struct Actions;
class Commands;

class Pages : public QStackedWidget {
public:
    Pages(Workspace& workspace, const Actions& actions, Commands& commands, QSettings& settings);

    /// Gives the keyboard to the page's main list, and selects its first row where none is.
    void focusList(bool choosesRow);

private:
    QWidget* make(Page page);
    void showPage();

    Workspace& workspace_;
    const Actions& actions_;
    Commands& commands_;
    QSettings& settings_;
    std::array<QWidget*, pageCount> pages_{};
};

} // namespace cairn
