#include "views/health/health_page.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/health/case_card.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>

namespace cairn {
namespace {

/// The list of findings has the rest.
constexpr std::size_t mostCards = 12;
constexpr int cardsAcross = 2;

} // namespace

HealthPage::HealthPage(Workspace& workspace, Commands& commands)
    : workspace_(workspace), commands_(commands), figure_(caption({})),
      detail_(elidedLabel("health state", Tone::Faint)), check_(namedButton({})), cards_(new QGridLayout),
      cardArea_(scrolling(holderOf(cards_), tr("Runs that need attention"))),
      findings_(new OutlineModel({tr("All findings"), {}})), findingsView_(new ItemView(findings_, tr("Findings"))) {
    figure_->setObjectName("health title");
    figure_->setFont(fontOf(TypeSize::Large, true));
    check_->setObjectName("check");
    detail_->setContentsMargins(gap, 0, 0, 0);
    cards_->setContentsMargins({});
    cards_->setSpacing(gap);
    findingsView_->keepPlaceOnReset();
    findingsView_->setTextElideMode(Qt::ElideRight);
    findingsView_->setEmptyText(tr("Nothing has been found."));
    auto* heading = new Card(Card::Padding::ForText);
    heading->column().addLayout(controlRow({figure_, detail_, check_}, detail_));
    QBoxLayout* layout = panelLayout(*this, gap);
    layout->addWidget(heading);
    layout->addWidget(splitterOf("cases and findings", Qt::Vertical, {cardArea_, cardOf(findingsView_)}, {75, 25}), 1);
    setFocusProxy(findingsView_);

    connect(check_, &QPushButton::clicked, this, [this] {
        const Standings& standings = workspace_.board.standings();
        const bool isAllChecked = uncheckedBytesIn(standings) == 0;
        std::vector<RunPtr> runs;
        for (const RunEntry* entry : standings.shown) {
            if (isAllChecked || uncheckedBytesOf(entry->run()) > 0)
                runs.push_back(entry->row.run);
        }
        workspace_.session.check(std::move(runs));
    });
    connect(findingsView_, &ItemView::activated, this,
            [this] { workspace_.navigation.reveal(findingsView_->currentKey()); });
    connect(&workspace.board, &Board::changed, this, &HealthPage::refresh);
    connect(&workspace.session, &Session::checked, this, &HealthPage::refresh);
    connect(&workspace.session.checkLane(), &JobLane::busyChanged, this, &HealthPage::showHeading);
}

void HealthPage::showEvent(QShowEvent* /*event*/) {
    hasTriedCheck_ = false;
    refresh();
}

void HealthPage::checkUnasked() {
    Session& session = workspace_.session;
    if (session.isScanning() || std::exchange(hasTriedCheck_, true) || session.checkLane().isBusy())
        return;
    if (std::vector<RunPtr> runs = runsToCheckUnasked(workspace_.board.standings()); !runs.empty())
        session.check(std::move(runs));
}

void HealthPage::refresh() {
    if (!isVisible())
        return;
    checkUnasked();
    showHeading();
    showCards();
    findings_->setOutline(findingsOutline(workspace_.board.standings(), workspace_.session));
    findingsView_->expandToDepth(0);
    for (int row = 0; row < findings_->rowCount(); ++row)
        findingsView_->setFirstColumnSpanned(row, {}, true);
    findingsView_->fitColumns(1, 340);
}

void HealthPage::showHeading() {
    const Standings& standings = workspace_.board.standings();
    const bool isChecking = workspace_.session.checkLane().isBusy();
    const std::uint64_t unchecked = uncheckedBytesIn(standings);
    figure_->setText(describeHealth(standings));
    setTone(*figure_, casesIn(standings).empty() ? Tone::Normal : Tone::Bad);
    if (isChecking)
        detail_->setText(tr("Reading every byte…"));
    else if (unchecked > 0)
        detail_->setText(tr("%1 have not been read in full, and may hide more.").arg(toQt(formatBytes(unchecked))));
    else
        detail_->setText(tr("A check reads every byte, and a later one finds silent rot."));
    check_->setText(unchecked > 0 ? tr("Check") : tr("Check Again"));
    check_->setAccessibleName(check_->text());
    check_->setEnabled(!isChecking && !standings.shown.empty());
}

void HealthPage::showCards() {
    std::vector<HealthCase> cases;
    for (const RunEntry* entry : casesIn(workspace_.board.standings())) {
        if (cases.size() < mostCards)
            cases.push_back(caseOf(*entry));
    }
    cardArea_->setHidden(cases.empty());
    if (cases == cases_)
        return;
    cases_ = std::move(cases);
    while (const std::unique_ptr<QLayoutItem> old{cards_->takeAt(0)}) {
        old->widget()->hide();
        old->widget()->deleteLater();
    }
    for (int i = 0; i < std::ssize(cases_); ++i) {
        auto* card = new CaseCard(cases_[i], workspace_.navigation, commands_);
        cards_->addWidget(card, i / cardsAcross, i % cardsAcross);
        card->show();
        cards_->setColumnStretch(i % cardsAcross, 1);
    }
    cards_->setColumnStretch(1, cases_.size() > 1 ? 1 : 0);
    fitCards();
}

/// The list of findings takes what the cards do not need.
void HealthPage::fitCards() {
    if (!cases_.empty())
        cardArea_->setMaximumHeight(cards_->totalHeightForWidth(width()));
}

void HealthPage::resizeEvent(QResizeEvent* /*event*/) {
    fitCards();
}

} // namespace cairn
