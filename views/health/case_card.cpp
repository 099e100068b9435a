#include "views/health/case_card.h"

#include "views/shell/commands.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

namespace cairn {

CaseCard::CaseCard(const HealthCase& shown, Navigation& navigation, Commands& commands) : Card(Padding::ForText) {
    setObjectName("case");
    setAccessibleName(shown.name);
    QLabel* name = elidedLabel("case name", Tone::Heading, Qt::ElideMiddle);
    name->setText(shown.name);
    QLabel* verdict = caption(shown.verdict, Tone::Bad);
    verdict->setFont(fontOf(TypeSize::Normal, true));
    auto* facts = new QGridLayout;
    facts->setHorizontalSpacing(gap);
    facts->setColumnStretch(1, 1);
    const std::array<std::pair<QString, QString>, 4> lines{{{tr("What"), shown.what},
                                                            {tr("Where"), shown.where},
                                                            {tr("Since"), shown.since},
                                                            {tr("Resume from"), shown.resume}}};
    for (const auto& [title, text] : lines) {
        if (text.isEmpty())
            continue;
        QLabel* value = plainLabel("case " + title.toLower());
        value->setText(text);
        const int row = facts->count() / 2;
        facts->addWidget(caption(title), row, 0, Qt::AlignTop);
        facts->addWidget(value, row, 1, Qt::AlignTop);
    }

    const Diagnosis& diagnosis = shown.diagnosis;
    const std::string culprit = diagnosis.checkpoint.empty() ? shown.run : diagnosis.checkpoint;
    QPushButton* copy = namedButton(tr("Copy Path"), Emphasis::Primary);
    copy->setToolTip(tr("Of the checkpoint to resume from"));
    copy->setEnabled(!diagnosis.resumeFrom.empty());
    QPushButton* tensor = namedButton(tr("Show the Tensor"));
    tensor->setEnabled(!diagnosis.tensor.empty());
    QPushButton* timeline = namedButton(tr("Timeline"));
    QPushButton* run = namedButton(tr("Show in Runs"));
    connect(copy, &QPushButton::clicked, this,
            [&commands, path = diagnosis.resumeFrom] { commands.copyPaths({path}); });
    connect(tensor, &QPushButton::clicked, this,
            [&navigation, culprit, which = diagnosis.tensor] { navigation.showTensor(culprit, which); });
    connect(timeline, &QPushButton::clicked, this,
            [&navigation, culprit] { navigation.showTensor(culprit, {}, TensorMode::Timeline); });
    connect(run, &QPushButton::clicked, this, [&navigation, culprit] { navigation.reveal(culprit); });
    column().addLayout(controlRow({name, verdict}, name));
    column().addLayout(facts);
    column().addStretch();
    column().addLayout(controlRow({copy, tensor, timeline, run, nullptr}));
}

} // namespace cairn
