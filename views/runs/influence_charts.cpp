#include "views/runs/influence_charts.h"

#include "core/ops/leaderboard/influence.h"
#include "model/shell/qt_text.h"
#include "views/plots/scatter_plot.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QLabel>

namespace cairn {
namespace {

constexpr std::size_t mostCharts = 12;
constexpr int narrowestChart = 280;

} // namespace

InfluenceCharts::InfluenceCharts(Workspace& workspace)
    : workspace_(workspace), row_(holderOf(controlRow({}))), method_(plainLabel("influence method", Tone::Faint)) {
    row_->layout()->setSpacing(gap);
    method_->setFont(fontOf(TypeSize::Small));
    QBoxLayout* layout = panelLayout(*this, 2);
    layout->addWidget(scrolling(row_, tr("What mattered")), 1);
    layout->addWidget(method_);
    connect(&workspace.board, &Board::changed, this, &InfluenceCharts::refresh);
}

void InfluenceCharts::showEvent(QShowEvent* /*event*/) {
    refresh();
}

void InfluenceCharts::addPane() {
    auto* card = new Card;
    const QString number = QString::number(panes_.size() + 1);
    const Pane& pane = panes_.emplace_back(Pane{card, elidedLabel("influence " + number, Tone::Heading), caption({}),
                                                new ScatterPlot(workspace_.selection)});
    pane.share->setObjectName("influence share " + number);
    card->setMinimumWidth(narrowestChart);
    QBoxLayout* heading = controlRow({pane.name, pane.share}, pane.name);
    heading->setContentsMargins(12, 4, 12, 4);
    card->column().addLayout(heading);
    card->column().addWidget(pane.plot, 1);
    row_->layout()->addWidget(card);
}

void InfluenceCharts::refresh() {
    if (!isVisible())
        return;
    const RankedRuns runs(workspace_.board.sharedStandings());
    const std::vector<Influence>& influences = runs.standings->influences;
    while (panes_.size() < std::min(influences.size(), mostCharts))
        addPane();
    for (std::size_t i = 0; i < panes_.size(); ++i) {
        const Pane& pane = panes_[i];
        pane.card->setVisible(i < influences.size());
        if (i >= influences.size())
            continue;
        const Influence& influence = influences[i];
        pane.name->setText(toQt(influence.name));
        pane.share->setText(influence.isBeyondChance ? tr("explains %1%").arg(qRound(100 * influence.share))
                                                     : tr("within chance"));
        setTone(*pane.share, influence.isBeyondChance ? Tone::Normal : Tone::Faint);
        pane.plot->setRuns(runs, influence.name);
    }
    method_->setText(
        influences.empty()
            ? tr("This needs at least %1 ranked runs whose hyperparameters differ.").arg(fewestRunsForInfluence)
            : tr("The best %1 of each of %2 runs. A share is of its variance, by least squares, beyond what the "
                 "settings to its left explain.")
                  .arg(toQt(runs.standings->metric).left(80), QString::number(runs.rows.size())));
}

} // namespace cairn
