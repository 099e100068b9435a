#include "views/runs/leaderboard_view.h"

#include "model/shell/qt_text.h"

#include <QEvent>
#include <QHeaderView>
#include <QMenu>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace cairn {
namespace {

constexpr int widestName = 520;
constexpr int widestOther = 190;
/// A leader with more checkpoints would push the other runs out of sight.
constexpr int mostOpenedCheckpoints = 4;

} // namespace

LeaderboardView::LeaderboardView(Workspace& workspace)
    : ItemView(workspace.leaderboard, tr("Leaderboard")), workspace_(workspace), model_(workspace.leaderboard),
      more_(iconButton("plus", tr("Choose columns"))) {
    setSelectionMode(ExtendedSelection);
    setExpandsOnDoubleClick(false);
    keepPlaceOnReset();
    header()->setSectionsClickable(true);
    more_->setParent(this);
    more_->setFixedSize(22, 22);
    // The button stands above the scroll bar, in a margin of its own.
    auto* corner = new QWidget;
    corner->setFixedHeight(header()->sizeHint().height());
    addScrollBarWidget(corner, Qt::AlignTop);
    columns().setRightMargin(more_->width());

    connect(more_, &QPushButton::clicked, this, &LeaderboardView::offerColumns);
    disconnect(header(), &QWidget::customContextMenuRequested, &columns(), nullptr);
    connect(header(), &QWidget::customContextMenuRequested, this, &LeaderboardView::offerColumns);
    connect(header(), &QHeaderView::sectionClicked, this,
            [this](int column) { workspace_.board.setQuery(model_.queryAfterClickOn(column)); });
    connect(&columns(), &ColumnLayout::choicesChanged, this, [this] {
        model_.setChoices(columns().choices());
        fit();
    });
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, &LeaderboardView::readSelection);
    connect(this, &ItemView::clicked, this, [this](const QModelIndex& row) {
        if (row.parent().isValid() && workspace_.selection.picks().size() == 1)
            workspace_.navigation.setInspecting(true);
    });
    connect(this, &ItemView::activated, this, [this](const QModelIndex& row) {
        if (model_.hasChildren(row.siblingAtColumn(0)))
            setExpanded(row.siblingAtColumn(0), !isExpanded(row.siblingAtColumn(0)));
        else
            workspace_.navigation.go(Page::Tensors);
    });
    connect(this, &ItemView::expanded, this, [this] {
        if (!isResetting())
            fit();
    });
    connect(&workspace.session, &Session::opened, this, [this] { opensLeader_ = true; });
    connect(&workspace.session.scanLane(), &JobLane::busyChanged, this, [this] { setEmptyText(whyEmpty()); });
    connect(&workspace.board, &Board::changed, this, &LeaderboardView::showStandings);
    connect(&workspace.selection, &Selection::changed, this, &LeaderboardView::showSelection);
    connect(&workspace.selection, &Selection::moved, this, &LeaderboardView::showCurrent);
    connect(&workspace.selection, &Selection::hoverChanged, viewport(), qOverload<>(&QWidget::update));
    showStandings();
    showSelection();
}

void LeaderboardView::readSelection() {
    if (isSyncing_ || isResetting())
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    std::vector<Pick> picks;
    for (const QModelIndex& row : selectedRows())
        picks.push_back(model_.pickAt(row));
    const bool isCurrentPicked = selectionModel()->isSelected(currentIndex());
    workspace_.selection.set(std::move(picks),
                             isCurrentPicked ? std::optional(model_.pickAt(currentIndex())) : std::nullopt);
}

void LeaderboardView::showSelection() {
    if (isSyncing_)
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    QModelIndexList rows;
    for (const Pick& pick : workspace_.selection.picks())
        rows << model_.indexOf(pick);
    std::sort(rows.begin(), rows.end());
    if (rows == selectedRows())
        return;
    QItemSelection selection;
    for (const QModelIndex& row : rows)
        selection.select(row, row);
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void LeaderboardView::showCurrent() {
    const std::optional<Pick>& current = workspace_.selection.current();
    const QModelIndex row = current ? model_.indexOf(*current) : QModelIndex();
    if (isSyncing_ || !row.isValid())
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    selectionModel()->setCurrentIndex(row, QItemSelectionModel::NoUpdate);
    scrollTo(row);
}

void LeaderboardView::showStandings() {
    setEmptyText(whyEmpty());
    if (opensLeader_ && model_.rowCount() > 0 && !workspace_.session.isScanning()) {
        const QModelIndex leader = model_.index(0, 0);
        opensLeader_ = !workspace_.board.standings().isInspected && model_.rowCount() > 1;
        if (!opensLeader_ && (model_.rowCount() == 1 || model_.rowCount(leader) <= mostOpenedCheckpoints))
            expand(leader);
    }
    fit();
}

QString LeaderboardView::whyEmpty() const {
    const Standings& standings = workspace_.board.standings();
    const Session& session = workspace_.session;
    if (!session.lostRoots().empty())
        return tr("%1 is no longer there. It has been moved or deleted; F5 looks again.")
            .arg(toQt(session.lostRoots().front()));
    if (!standings.queryProblem.empty())
        return toQt(standings.queryProblem);
    if (!standings.entries.empty())
        return tr("No run or checkpoint matches the filter. Esc in the filter clears it.");
    return session.isScanning() ? tr("Scanning…")
                                : tr("There are no checkpoints or dumps in this folder, or below it.");
}

void LeaderboardView::fit() {
    if (!isVisible())
        return;
    ColumnLayout::Fit fit;
    const std::vector<LeaderboardModel::Column>& all = model_.columns();
    for (int column = 0; column < std::ssize(all); ++column)
        fit.widths << std::min(neededWidth(column), column == 0 ? widestName : widestOther);
    fit.leastWidth = fit.widths.front();
    // The least influential settings give way first, and the two most influential outlast the age and the curve.
    QList<int> settings;
    QList<int> others;
    for (int column = static_cast<int>(all.size()) - 1; column > 0; --column) {
        if (all[column].isOptional)
            (all[column].kind == ColumnKind::Setting ? settings : others) << column;
    }
    const qsizetype minor = std::max<qsizetype>(settings.size() - 2, 0);
    const auto metrics =
        std::ranges::find_if(others, [&](int column) { return all[column].kind == ColumnKind::Metric; }) -
        others.begin();
    fit.optional = settings.first(minor) + others.first(metrics) + settings.sliced(minor) + others.sliced(metrics);
    columns().apply(std::move(fit));
}

void LeaderboardView::offerColumns() {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Reset Columns"), &columns(), &ColumnLayout::reset);
    QStringList shown;
    for (const int column : columns().shown())
        shown << model_.columns().at(column).title();
    std::optional<ColumnKind> last;
    for (const LeaderboardModel::Column& column : model_.offeredColumns()) {
        if (std::exchange(last, column.kind) != column.kind && column.kind <= ColumnKind::Epoch)
            menu->addSeparator();
        const QString title = column.title();
        QAction* action = menu->addAction(title.left(80).replace('&', "&&"), this,
                                          [this, title](bool isOn) { columns().choose(title, isOn); });
        action->setCheckable(true);
        action->setChecked(shown.contains(title));
    }
    menu->popup(more_->mapToGlobal(more_->rect().bottomLeft()));
}

bool LeaderboardView::isLit(const QModelIndex& row) const {
    return ItemView::isLit(row) || (!hoveredRow().isValid() && rowKey(row) == workspace_.selection.hovered());
}

bool LeaderboardView::viewportEvent(QEvent* event) {
    const bool isHandled = ItemView::viewportEvent(event);
    if (event->type() == QEvent::MouseMove || event->type() == QEvent::Leave)
        workspace_.selection.setHovered(hoveredRow().isValid() ? model_.pickAt(hoveredRow()).run : "");
    return isHandled;
}

void LeaderboardView::resizeEvent(QResizeEvent* event) {
    ItemView::resizeEvent(event);
    more_->move(width() - more_->width() - 2, (header()->sizeHint().height() - more_->height()) / 2);
    more_->raise();
}

void LeaderboardView::showEvent(QShowEvent* event) {
    ItemView::showEvent(event);
    fit();
}

} // namespace cairn
