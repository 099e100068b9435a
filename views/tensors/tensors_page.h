/// The Tensors page: a list beside a viewer, or in its other modes the timeline or the quantization report.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

class QStackedWidget;
class QTabBar;

namespace cairn {

struct Actions;
class QuantPanel;
class TimelinePanel;

class TensorsPage : public QWidget {
public:
    TensorsPage(Workspace& workspace, const Actions& actions);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void refresh();

    Workspace& workspace_;
    QTabBar* modes_;
    QWidget* listControls_ = nullptr;
    QStackedWidget* stack_;
    TimelinePanel* timeline_;
    QuantPanel* quantization_;
    RunPtr run_;
};

} // namespace cairn
