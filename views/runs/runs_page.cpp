#include "views/runs/runs_page.h"

#include "model/runs/folder_outline.h"
#include "model/shell/qt_text.h"
#include "views/plots/parallel_plot.h"
#include "views/runs/curve_charts.h"
#include "views/runs/headline_cards.h"
#include "views/runs/influence_charts.h"
#include "views/runs/inspector.h"
#include "views/runs/leaderboard_view.h"
#include "views/shell/actions.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {

RunsPage::RunsPage(Workspace& workspace, const Actions& actions, Commands& commands) : workspace_(workspace) {
    auto* cards = new HeadlineCards(workspace, commands);
    auto* leaderboard = new LeaderboardView(workspace);
    leaderboard->addActions({actions.inspect, actions.showTensors, actions.compare, actions.exportWeights,
                             actions.resave, actions.average, actions.check, actions.pin, actions.prune,
                             actions.remove});
    Card* table = cardOf(leaderboard);
    table->column().addWidget(makeScopeBar(actions));
    QSplitter* lists = splitterOf("folders and runs", Qt::Horizontal, {makeFolderTree(), table}, {18, 82});
    QSplitter* rows = splitterOf("runs and charts", Qt::Vertical, {lists, makeCharts()}, {57, 43});
    auto* inspector = new Inspector(workspace, actions);
    auto* overview = new QWidget;
    QBoxLayout* layout = panelLayout(*overview, gap);
    layout->addWidget(cards);
    layout->addWidget(rows, 1);
    panelLayout(*this)->addWidget(splitterOf("runs and inspector", Qt::Horizontal, {overview, inspector}, {67, 33}));
    setFocusProxy(leaderboard);

    const auto showInspector = [=, &workspace] { inspector->setVisible(workspace.navigation.isInspecting()); };
    showInspector();
    connect(&workspace.navigation, &Navigation::changed, this, showInspector);
}

QWidget* RunsPage::makeFolderTree() {
    auto* folders = new OutlineModel({tr("Folder"), tr("Runs")});
    auto* tree = new ItemView(folders, tr("Folders"));
    tree->keepPlaceOnReset();
    Card* card = cardOf(tree);
    card->hide();
    const auto refresh = [=, this] {
        folders->setOutline(folderOutline(workspace_.board.standings()));
        card->setVisible(folders->rowCount() > 0);
        if (!tree->keptExpansion())
            tree->expandToDepth(0);
        if (const std::string& folder = workspace_.board.query().folder;
            folder != tree->currentKey() || !tree->currentIndex().isValid())
            tree->selectRow(folder.empty() ? folders->index(0, 0) : tree->findKey(folder));
        tree->fitColumns();
    };
    connect(&workspace_.board, &Board::changed, card, refresh);
    tree->onCurrentRow(this, [this](const QModelIndex& row) {
        RunQuery query = workspace_.board.query();
        query.folder = rowKey(row);
        workspace_.board.setQuery(query);
    });
    return card;
}

QWidget* RunsPage::makeScopeBar(const Actions& actions) {
    QLabel* scope = elidedLabel("scope", Tone::Faint);
    QBoxLayout* row = controlRow({scope}, scope);
    row->setContentsMargins(15, 3, 6, 0);
    row->setSpacing(0);
    for (QAction* action :
         {actions.inspect, actions.compare, actions.average, actions.pin, actions.prune, actions.remove})
        row->addWidget(actionButton(*action, Emphasis::Flat));
    connect(&workspace_.selection, &Selection::changed, scope, [this, scope] {
        scope->setText(toQt(workspace_.selection.describe()));
        setTone(*scope, workspace_.selection.picks().empty() ? Tone::Faint : Tone::Normal);
    });
    return holderOf(row);
}

QWidget* RunsPage::makeCharts() {
    auto* curves = new CurveCharts(workspace_);
    auto* parallel = new ParallelPlot(workspace_.selection);
    auto* stack = new QStackedWidget;
    stack->addWidget(curves);
    stack->addWidget(new InfluenceCharts(workspace_));
    stack->addWidget(cardOf(parallel));
    QTabBar* kinds = segments(tr("Charts"), {tr("Curves"), tr("What mattered"), tr("Parallel")});
    const auto showKind = [=, this] {
        const bool hasSettings = !workspace_.board.standings().varied.empty();
        kinds->setTabEnabled(1, hasSettings);
        kinds->setTabEnabled(2, hasSettings);
        stack->setCurrentIndex(kinds->currentIndex());
        curves->controls()->setVisible(stack->currentWidget() == curves);
        if (parallel->isVisible())
            parallel->setRuns(RankedRuns(workspace_.board.sharedStandings()));
    };
    connect(kinds, &QTabBar::currentChanged, this, showKind);
    connect(&workspace_.board, &Board::changed, this, showKind);
    connect(&workspace_.navigation, &Navigation::changed, this, showKind, Qt::QueuedConnection);
    auto* charts = new QWidget;
    QBoxLayout* layout = panelLayout(*charts, 6);
    layout->addLayout(controlRow({kinds, nullptr, curves->controls()}));
    layout->addWidget(stack, 1);
    return charts;
}

} // namespace cairn
