/// The Health page: a card for each run that needs attention, and all findings. It checks what is quick to check.
#pragma once

#include "model/runs/health.h"
#include "model/shell/workspace.h"

#include <QWidget>

class QGridLayout;
class QLabel;
class QPushButton;

namespace cairn {

class Commands;
class ItemView;

class HealthPage : public QWidget {
public:
    HealthPage(Workspace& workspace, Commands& commands);

protected:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void checkUnasked();
    void refresh();
    void showHeading();
    void showCards();
    void fitCards();

    Workspace& workspace_;
    Commands& commands_;
    QLabel* figure_;
    QLabel* detail_;
    QPushButton* check_;
    QGridLayout* cards_;
    QWidget* cardArea_;
    OutlineModel* findings_;
    ItemView* findingsView_;
    std::vector<HealthCase> cases_;
    bool hasTriedCheck_ =
        false; ///< Once a visit, so that a check that is stopped or cannot be remembered is not repeated.
};

} // namespace cairn
