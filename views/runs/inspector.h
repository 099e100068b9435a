/// The checkpoint that the selection is on: its verdict and score, what can be done with it, and its insides.
#pragma once

#include "model/shell/workspace.h"
#include "views/widgets/widgets.h"

class QPlainTextEdit;
class QStackedWidget;

namespace cairn {

struct Actions;
class ItemView;

class Inspector : public Card {
public:
    Inspector(Workspace& workspace, const Actions& actions);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QLayout* makeHeading(const Actions& actions);
    QWidget* makeBestK(const Actions& actions);
    void showHeading();
    void showContents();
    void showRecords();

    Workspace& workspace_;
    Inspection& inspection_;
    QLabel* run_;
    QLabel* name_;
    QLabel* score_;
    QLabel* verdict_;
    QLabel* facts_;
    QLabel* notes_;
    ItemView* state_;
    ItemView* bestK_;
    ItemView* settings_;
    ItemView* files_;
    ItemView* raw_;
    QLabel* missing_;
    QPushButton* repair_ = nullptr;
    QLabel* recordName_;
    QPlainTextEdit* record_;
};

} // namespace cairn
