#include "views/dialogs/plan_dialog.h"

#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>

namespace cairn {

PlanDialog::PlanDialog(const QString& title, const QString& verb, Changes& changes, QWidget* parent)
    : QDialog(parent), outline_(new OutlineModel({tr("What"), tr("Detail")})), column_(new QVBoxLayout(this)),
      view_(new ItemView(outline_, tr("Plan"))), summary_(plainLabel("plan summary")), lane_(changes.engine()) {
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    resize(780, 460);
    view_->setHeaderHidden(true);
    view_->setTextElideMode(Qt::ElideMiddle);
    view_->setMinimumHeight(110);
    auto* buttons = new QDialogButtonBox;
    confirm_ = buttons->addButton(verb, QDialogButtonBox::AcceptRole);
    cancel_ = buttons->addButton(QDialogButtonBox::Cancel);
    confirm_->setObjectName("confirm");
    confirm_->setProperty("primary", true);
    confirm_->setDefault(true);
    confirm_->setEnabled(false);

    auto* footer = new QHBoxLayout;
    footer->addWidget(summary_, 1);
    footer->addWidget(buttons);
    column_->setSpacing(gap);
    column_->addWidget(cardOf(view_), 1);
    column_->addLayout(footer);

    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &changes] {
        changes.start(work_);
        accept();
    });
    connect(&lane_, &JobLane::failed, this, [this](const QString& message) {
        showProposal({{}, message, {}}, Tone::Bad);
    });
}

void PlanDialog::propose(Proposer make) {
    confirm_->setEnabled(false);
    summary_->setText(tr("Planning…"));
    setTone(*summary_, Tone::Faint);
    lane_.start([this, maker = std::move(make)](const JobLane::Job& job) {
        job.deliver([this, proposal = maker(job)] { showProposal(proposal, Tone::Normal); });
    });
}

void PlanDialog::showProposal(Proposal proposal, Tone tone) {
    work_ = std::move(proposal.work);
    outline_->setOutline(std::move(proposal.outline));
    // What is lost or changed starts open, and long lists of the ordinary stay closed.
    view_->expandToDepth(0);
    for (int file = 0; file < outline_->rowCount(); ++file) {
        const QModelIndex parent = outline_->index(file, 0);
        for (int row = 0; row < outline_->rowCount(parent); ++row) {
            const QModelIndex group = outline_->index(row, 0, parent);
            view_->setFirstColumnSpanned(row, parent, group.siblingAtColumn(1).data().toString().isEmpty());
            view_->setExpanded(group, group.data(ToneRole) == toVariant(Tone::Bad) || outline_->rowCount(group) <= 8);
        }
    }
    view_->fitColumns(1, width() * 3 / 4);
    summary_->setText(proposal.summary);
    setTone(*summary_, tone);
    confirm_->setEnabled(work_ != nullptr);
}

void PlanDialog::addForm(QWidget* form) {
    column_->insertWidget(0, form);
}

void PlanDialog::setDestructive(bool isDestructive) {
    confirm_->setAutoDefault(!isDestructive);
    confirm_->setProperty("primary", !isDestructive);
    (isDestructive ? cancel_ : confirm_)->setDefault(true);
}

} // namespace cairn
