#include "views/storage/plan_dialog.h"

#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>

namespace cairn {

PlanDialog::PlanDialog(const QString& title, const QString& verb, Changes& changes, QWidget* parent)
    : QDialog(parent), outline_({tr("What"), tr("Detail")}), columns_(new QHBoxLayout),
      view_(new ItemView(outline_, tr("Plan"))), summary_(plainLabel("plan summary")), lane_(changes.engine()) {
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    resize(960, 520);
    view_->setHeaderHidden(true);
    view_->setFrameShape(QFrame::StyledPanel);
    auto* buttons = new QDialogButtonBox;
    confirm_ = buttons->addButton(verb, QDialogButtonBox::AcceptRole);
    cancel_ = buttons->addButton(QDialogButtonBox::Cancel);
    confirm_->setObjectName("confirm");
    confirm_->setDefault(true);

    auto* footer = new QHBoxLayout;
    footer->addWidget(summary_, 1);
    footer->addWidget(buttons);
    columns_->addWidget(view_, 1);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(columns_, 1);
    layout->addLayout(footer);

    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &changes] {
        changes.start(work_);
        accept();
    });
    connect(&lane_, &JobLane::failed, this, [this](const QString& message) {
        showProposal({{}, message, {}}, Tone::Bad);
    });
}

PlanDialog::~PlanDialog() {
    // It refers to this object's model, which would otherwise go first.
    delete view_;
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
    outline_.setOutline(std::move(proposal.outline));
    view_->expandAll();
    view_->fitColumns(view_->width() / 2);
    summary_->setText(proposal.summary);
    setTone(*summary_, tone);
    confirm_->setEnabled(work_ != nullptr);
}

void PlanDialog::addForm(QWidget* form) {
    columns_->insertWidget(0, form);
}

void PlanDialog::setDestructive() {
    confirm_->setAutoDefault(false);
    cancel_->setDefault(true);
}

} // namespace cairn
