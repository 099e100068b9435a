#include "views/storage/storage_page.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "model/storage/prune_offer.h"
#include "views/plots/curve_plot.h"
#include "views/shell/actions.h"
#include "views/shell/commands.h"
#include "views/storage/prune_rules_form.h"
#include "views/storage/trash_list.h"
#include "views/storage/use_card.h"
#include "views/widgets/item_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {

StoragePage::StoragePage(Workspace& workspace, const Actions& actions, Commands& commands)
    : workspace_(workspace), commands_(commands), model_(workspace.prune), rules_(new PruneRulesForm(workspace)),
      scope_(caption({}, Tone::Heading)), allRuns_(namedButton(tr("Plan for All Runs"))),
      figure_(elidedLabel("plan figure")), summary_(plainLabel("prune summary", Tone::Faint)),
      confirm_(namedButton({}, Emphasis::Primary)), plan_(new ItemView(model_, tr("Prune plan"))),
      warnings_(plainLabel("plan warnings")), curve_(new CurvePlot(tr("Plan curve"))) {
    QTabBar* parts = segments(tr("Storage part"), {tr("Prune"), tr("Trash")});
    auto* pruning = holderOf(controlRow({makeRules()}));
    static_cast<QBoxLayout*>(pruning->layout())->addWidget(makePlan(), 1);
    pruning->layout()->setSpacing(gap);
    pruning->setFocusProxy(plan_);
    auto* stack = new QStackedWidget;
    stack->addWidget(pruning);
    stack->addWidget(new TrashList(workspace));
    scope_->setIndent(2 * gap);
    QBoxLayout* layout = panelLayout(*this, 6);
    layout->addWidget(new UseCard(workspace.storage, *actions.emptyTrash));
    layout->addLayout(controlRow({parts, scope_, allRuns_, nullptr}));
    layout->addWidget(stack, 1);

    Navigation& navigation = workspace.navigation;
    const auto showPart = [=, this, &navigation] {
        parts->setCurrentIndex(navigation.showsTrash() ? 1 : 0);
        stack->setCurrentIndex(parts->currentIndex());
        setFocusProxy(stack->currentWidget());
        planScope();
    };
    showPart();
    connect(&navigation, &Navigation::changed, this, showPart);
    connect(parts, &QTabBar::currentChanged, this, [&navigation](int part) { navigation.showStorage(part == 1); });
    connect(allRuns_, &QPushButton::clicked, this, [this] { workspace_.selection.set({}); });
    connect(&workspace.selection, &Selection::changed, this, &StoragePage::planScope);
    connect(&workspace.storage, &StorageUseModel::changed, this, &StoragePage::planScope);
    connect(&model_, &PruneModel::planChanged, this, &StoragePage::showPlan);
    connect(&workspace.changes.lane(), &JobLane::busyChanged, this, &StoragePage::showPlan);
    connect(rules_, &PruneRulesForm::permanenceChanged, this, &StoragePage::showPlan);
    connect(confirm_, &QPushButton::clicked, this, &StoragePage::confirm);
    showPlan();
}

QWidget* StoragePage::makeRules() {
    figure_->setFont(fontOf(TypeSize::Large, true));
    confirm_->setObjectName("apply prune");
    auto* card = new Card(Card::Padding::ForText);
    card->setFixedWidth(fontMetrics().horizontalAdvance(tr("Move 10,000 checkpoints to the trash")) + 60);
    card->column().addWidget(scrolling(rules_, tr("Prune rules")), 1);
    for (QWidget* part : std::initializer_list<QWidget*>{figure_, summary_, confirm_})
        card->column().addWidget(part);
    return card;
}

QWidget* StoragePage::makePlan() {
    plan_->keepPlaceOnReset();
    plan_->setTextElideMode(Qt::ElideRight);
    warnings_->setContentsMargins(13, 4, 13, 2);
    curve_->setEmptyText(tr("This run has no scores to draw."));
    Card* table = cardOf(plan_);
    table->column().addWidget(warnings_);
    Card* curve = cardOf(curve_);
    QLabel* key = caption(tr("○ stays   ● best   ▼ goes"));
    key->setFont(fontOf(TypeSize::Small));
    key->setContentsMargins(13, 2, 13, 0);
    curve->column().insertWidget(0, key, 0, Qt::AlignRight);
    plan_->onCurrentRow(this, [this](const QModelIndex&) { showCurve(); });
    connect(curve_, &CurvePlot::pathClicked, this,
            [this](const std::string& path) { plan_->selectRow(plan_->findKey(path)); });
    return splitterOf("plan and curve", Qt::Vertical, {table, curve}, {66, 34});
}

void StoragePage::showEvent(QShowEvent* /*event*/) {
    planScope();
}

void StoragePage::planScope() {
    const bool isPlanning = !workspace_.navigation.showsTrash();
    const std::vector<const RunEntry*> runs = workspace_.selection.scope();
    const bool isSelection = runs.size() < workspace_.board.standings().shown.size();
    const QString which = isSelection ? tr("Only for the selection: %1")
                          : runs.size() < workspace_.board.standings().entries.size()
                              ? tr("Only for what the filter leaves: %1")
                              : QString();
    scope_->setText(isPlanning && !which.isEmpty() ? which.arg(toQt(formatCount(runs.size(), "run"))) : QString());
    allRuns_->setVisible(isPlanning && isSelection);
    const bool isSettled = !workspace_.session.isScanning() && !workspace_.changes.lane().isBusy();
    if (isVisible() && isPlanning && isSettled)
        model_.setRuns(runs);
}

void StoragePage::showPlan() {
    const PruneOffer offer = offerOf(model_, rules_->isPermanent());
    figure_->setText(offer.figure);
    summary_->setText(rules_->badPattern().isEmpty() ? offer.summary : rules_->badPattern());
    confirm_->setText(offer.verb);
    confirm_->setAccessibleName(offer.verb);
    confirm_->setEnabled(offer.step != PruneOffer::Step::None && !workspace_.changes.lane().isBusy());
    plan_->setEmptyText(summary_->text());
    showText(*warnings_, offer.warnings.mid(0, 2).join('\n') +
                             (offer.warnings.size() > 2 ? tr(" (and %1 more)").arg(offer.warnings.size() - 2) : ""));
    warnings_->setToolTip(plainTooltip(offer.warnings.mid(0, 40).join('\n')));
    if (model_.rowCount() == 1)
        plan_->expandAll();
    plan_->fitColumns(PruneModel::WhyColumn, 440);
    showCurve();
}

void StoragePage::showCurve() {
    const RunPlan* run = model_.runAt(plan_->currentIndex().isValid() || model_.rowCount() > 1 ? plan_->currentIndex()
                                                                                               : model_.index(0, 0));
    curve_->parentWidget()->setVisible(run != nullptr);
    if (run == nullptr)
        return;
    curve_->setCurves(makeCurves(*run));
    curve_->setSelected(run->run->path, plan_->currentKey());
}

void StoragePage::confirm() {
    // The second half of a double click must not accept a plan that the first has only just brought up.
    if (lastClick_.isValid() && lastClick_.elapsed() < QApplication::doubleClickInterval())
        return;
    lastClick_.start();
    const PruneOffer::Step step = offerOf(model_, rules_->isPermanent()).step;
    if (step == PruneOffer::Step::Verify)
        model_.verify();
    else if (step == PruneOffer::Step::Apply)
        workspace_.changes.start(model_.work(false));
    else if (step == PruneOffer::Step::ApplyForGood)
        commands_.openPlan(
            tr("Prune Permanently"), tr("Delete for Good"),
            [proposal = permanentProposalOf(model_)](const JobLane::Job&) { return proposal; }, true);
}

} // namespace cairn
