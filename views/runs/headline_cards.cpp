#include "views/runs/headline_cards.h"

#include "model/runs/headlines.h"
#include "views/shell/commands.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int narrowestWithButton = 300;

class HeadlineCard : public Card {
public:
    HeadlineCard(const QString& name, QPushButton* button)
        : Card(Padding::ForText), button_(button), topic_(elidedLabel(name + " topic", Tone::Faint)),
          figure_(elidedLabel(name + " figure", Tone::Normal, Qt::ElideLeft)),
          detail_(elidedLabel(name + " detail", Tone::Faint, name == "best" ? Qt::ElideMiddle : Qt::ElideRight)) {
        figure_->setFont(fontOf(TypeSize::Large, true));
        figure_->setMinimumHeight(button->sizeHint().height());
        column().setContentsMargins(14, 7, 14, 7);
        column().setSpacing(0);
        column().addWidget(topic_);
        column().addLayout(controlRow({figure_, button}, figure_));
        column().addWidget(detail_);
    }

    void setHeadline(const Headline& headline) {
        topic_->setText(headline.topic);
        figure_->setText(headline.figure);
        setTone(*figure_, headline.tone);
        detail_->setText(headline.detail);
    }

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { button_->setVisible(width() >= narrowestWithButton); }

private:
    QPushButton* button_;
    QLabel* topic_;
    QLabel* figure_;
    QLabel* detail_;
};

} // namespace

HeadlineCards::HeadlineCards(Workspace& workspace, Commands& commands) {
    QPushButton* exportBest = namedButton(tr("Export…"), Emphasis::Primary);
    QPushButton* review = namedButton(tr("Review"));
    QPushButton* prune = namedButton(tr("Prune…"));
    setName(*exportBest, tr("Export the best"));
    setName(*prune, tr("Prune the runs"));
    auto* best = new HeadlineCard("best", exportBest);
    auto* health = new HeadlineCard("health", review);
    auto* storage = new HeadlineCard("storage", prune);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(gap);
    for (HeadlineCard* card : {best, health, storage})
        row->addWidget(card, 1);

    const auto refresh = [=, &workspace] {
        const Standings& standings = workspace.board.standings();
        const bool hasRuns = !standings.shown.empty();
        best->setHeadline(hasRuns ? bestHeadline(standings) : Headline{QObject::tr("Best"), "–", {}, Tone::Faint});
        health->setHeadline(hasRuns ? healthHeadline(standings)
                                    : Headline{QObject::tr("Health"), "–", {}, Tone::Faint});
        storage->setHeadline(storageHeadline(standings, workspace.storage));
        exportBest->setEnabled(leaderOf(standings) != nullptr);
        for (QPushButton* button : {review, prune})
            button->setEnabled(hasRuns);
    };
    refresh();
    connect(&workspace.board, &Board::changed, this, refresh);
    connect(&workspace.storage, &StorageUseModel::changed, this, refresh);
    connect(exportBest, &QPushButton::clicked, this,
            [&] { commands.write(OutputKind::Export, {subjectOf(*leaderOf(workspace.board.standings()))}); });
    connect(review, &QPushButton::clicked, this, [&] { workspace.navigation.go(Page::Health); });
    connect(prune, &QPushButton::clicked, this, [&] {
        // The card speaks of all the runs that are shown.
        workspace.navigation.showStorage(false);
        workspace.selection.set({});
    });
}

} // namespace cairn
