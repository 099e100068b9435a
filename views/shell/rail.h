/// The buttons that choose the page, with a count of the runs that need attention.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

namespace cairn {

QString titleOf(Page page);

class Rail : public QWidget {
public:
    explicit Rail(Workspace& workspace);

protected:
    void paintEvent(QPaintEvent* event) override;
};

} // namespace cairn
