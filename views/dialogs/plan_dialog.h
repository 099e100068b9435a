/// Shows a proposal, and on a yes hands its work over.
#pragma once

#include "model/storage/proposal.h"

#include <QDialog>

class QBoxLayout;
class QLabel;
class QPushButton;

namespace cairn {

class ItemView;

class PlanDialog : public QDialog {
public:
    PlanDialog(const QString& title, const QString& verb, Changes& changes, QWidget* parent);

    /// Makes the proposal off the GUI thread. Until it is there, nothing can be confirmed.
    void propose(Proposer make);
    /// Above the plan.
    void addForm(QWidget* form);
    /// For work that cannot be undone: Enter then closes the dialog.
    void setDestructive(bool isDestructive);

private:
    void showProposal(Proposal proposal, Tone tone);

    Changes::Work work_;
    OutlineModel* outline_;
    QBoxLayout* column_;
    ItemView* view_;
    QLabel* summary_;
    QPushButton* confirm_;
    QPushButton* cancel_;
    JobLane lane_;
};

} // namespace cairn
